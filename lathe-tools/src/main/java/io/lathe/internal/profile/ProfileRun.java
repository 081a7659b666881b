package io.lathe.internal.profile;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.internal.assist.TuningTarget;
import io.lathe.internal.bundle.BundleSnapshot;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.kernel.workshop.Workshops;
import io.lathe.internal.ort.OrtTracer;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.select.Preparation;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.trace.TracedCalls;
import io.lathe.internal.trace.Tracer;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Scratch;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.profile.CallProfile;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One profiling, from the choice of the plan and its inputs to the result.
 *
 * @param caseName the workload's case to profile; without one, the heaviest
 * @param forward the values at which the forward pass ends, if the user has named them
 */
public record ProfileRun(
    Optional<Mix> workload,
    Optional<String> caseName,
    Duration time,
    boolean roofline,
    List<String> forward,
    Progress progress) {

  /** Profiles ONNX Runtime as shipped on the CPU, and Lathe's fused plan on the GPU. */
  public CallProfile model(Model model, Optional<Device> device) {
    Optional<ForwardPass> passes = ForwardPass.of(model.onnx().graph(), forward);
    List<String> notes = new ArrayList<>();
    List<Provider> providers = Providers.installed(progress::notice);
    Workshop workshop = TuningTarget.workshop(device, providers, progress);
    CaseSpec spec = chosen(workload, notes);
    Map<String, Tensor> inputs = Case.resolve(spec, model, progress::notice).sample();
    Tracer.Request request = new Tracer.Request(inputs, time, progress);
    if (workshop.device() == Device.CPU) {
      Recording recording = OrtTracer.record(model, request);
      return new Analysis(model, recording, passes, ceilings(Device.CPU))
          .profile(Providers.standard(Device.CPU, providers).name(), false, inputs, notes);
    }
    Provider provider = TuningTarget.provider(workshop, providers);
    provider.checkAvailable();
    notes.add(
        "This plan was neither searched nor verified. For the tuned one, run lathe optimize and profile its bundle.");
    Mix one = Mix.of(new CaseSpec(spec.name(), 1, inputs, Map.of()));
    try (Scratch scratch = Scratch.create()) {
      Candidate built =
          provider.build(
              Preparation.unprofiled(model, one, Duration.ZERO, Tuning.DEFAULT, progress));
      built.plan().close();
      built.save(scratch.folder());
      Recording recording = record(provider, scratch.folder(), true, request);
      return new Analysis(model, recording, passes, ceilings(provider.device()))
          .profile(provider.name(), true, inputs, notes);
    } catch (IOException e) {
      throw new LatheException("cannot keep the plan in a temporary folder: " + e, e);
    }
  }

  /**
   * Profiles the plan of a bundle.
   *
   * @param original the model that it was made from, for its names
   */
  public CallProfile bundle(Path folder, Optional<Model> original, boolean trusted) {
    return BundleSnapshot.read(folder, snapshot -> bundle(snapshot, original, trusted));
  }

  private CallProfile bundle(BundleSnapshot snapshot, Optional<Model> original, boolean trusted)
      throws IOException {
    Path folder = snapshot.bundle();
    Manifest manifest = snapshot.manifest();
    List<String> notes = new ArrayList<>();
    manifest.verify(folder);
    BundleMember whole = new BundleMember(manifest.provider(), snapshot.plan());
    Model stored = original.orElseGet(() -> whole.model(trusted, progress));
    original.ifPresent(model -> checkSignature(model, manifest));
    CaseSpec spec = chosen(workload.or(() -> savedTraffic(folder, notes)), notes);
    Map<String, Tensor> inputs = Case.resolve(spec, stored, progress::notice).sample();
    BundleMember member = whole.serving(inputs);
    Model names =
        original.isPresent() || member.equals(whole) ? stored : member.model(trusted, progress);
    Optional<ForwardPass> passes = ForwardPass.of(names.onnx().graph(), forward);
    Provider provider = member.provider(progress);
    provider.checkAvailable();
    Recording recording =
        record(provider, member.folder(), trusted, new Tracer.Request(inputs, time, progress));
    boolean hasKernels = !recording.timeline().steps().isEmpty();
    Precision ceiling = provider.device() == Device.CUDA ? Precision.FP16 : Precision.FP32;
    if (roofline && hasKernels && provider.precision() != ceiling) {
      notes.add(
          "The roofline is that of %s, and this plan is in %s."
              .formatted(ceiling, provider.precision()));
    }
    if (!member.equals(whole)) {
      notes.add("The bundle routes calls among several plans. This is the one for these shapes.");
    }
    if (original.isEmpty() && hasKernels) {
      notes.add(
          "The names are those of the model in the bundle. Give the original (--model) for its own nodes and module paths.");
    }
    return new Analysis(names, recording, passes, hasKernels ? ceilings(provider.device()) : null)
        .profile(provider.name(), true, inputs, notes);
  }

  /** Returns the calls that a bundle was made for. Its report has their shapes, but no values. */
  private static Optional<Mix> savedTraffic(Path bundle, List<String> notes) {
    if (!Files.isRegularFile(bundle.resolve(ReportFile.NAME))) {
      return Optional.empty();
    }
    List<CaseSpec> cases =
        ReportFile.read(bundle).report().workload().stream()
            .map(each -> new CaseSpec(each.name(), each.weight(), Map.of(), each.shapes()))
            .toList();
    notes.add("The inputs are seeded, in the shapes that the bundle was made for.");
    return Optional.of(new Mix(null, null, cases));
  }

  private static void checkSignature(Model model, Manifest manifest) {
    List<String> own = model.signature().outputs().stream().map(Port::name).toList();
    List<String> saved =
        manifest.signature() == null
            ? own
            : manifest.signature().outputs().stream().map(Manifest.Declared::name).toList();
    if (!own.equals(saved)) {
      throw new BadInputException(
          "the bundle was not made from this model: its outputs are %s, and the model's are %s"
              .formatted(saved, own));
    }
  }

  private CaseSpec chosen(Optional<Mix> mix, List<String> notes) {
    List<CaseSpec> cases =
        mix.map(Mix::cases).orElse(List.of(new CaseSpec("default", 1, Map.of(), Map.of())));
    if (caseName.isPresent()) {
      return cases.stream()
          .filter(each -> each.name().equals(caseName.get()))
          .findFirst()
          .orElseThrow(
              () ->
                  new BadInputException(
                      "the workload has no case '%s'; it has %s"
                          .formatted(caseName.get(), cases.stream().map(CaseSpec::name).toList())));
    }
    CaseSpec heaviest = Collections.max(cases, Comparator.comparingDouble(CaseSpec::weight));
    if (cases.size() > 1) {
      notes.add(
          "This is the case '%s', the heaviest of %s.".formatted(heaviest.name(), cases.size()));
    }
    return heaviest;
  }

  private Recording record(Provider provider, Path plan, boolean trusted, Tracer.Request request)
      throws IOException {
    Optional<Tracer> tracer = Tracer.of(provider);
    if (tracer.isPresent()) {
      return tracer.get().record(provider, plan, trusted, request);
    }
    try (Plan opened =
        provider.open(
            plan, OpenOptions.defaults().withProgress(progress).withTrustedKernels(trusted))) {
      return new Recording(
          new Timeline("whole calls alone", false, List.of(), List.of(), List.of()),
          TracedCalls.time(() -> opened.run(request.inputs()).close(), time),
          null,
          null,
          null,
          List.of(
              "Lathe cannot see inside the plans of %s. Profile the model for its kernels on another provider."
                  .formatted(provider.name())));
    }
  }

  private CallProfile.@Nullable Roofline ceilings(Device device) {
    if (!roofline) {
      return null;
    }
    progress.step("Measuring the roofline", 0, 1);
    return Workshops.on(device)
        .map(Workshop::roofline)
        .map(each -> new CallProfile.Roofline(each.machine(), each.flops(), each.bytes()))
        .orElse(null);
  }
}
