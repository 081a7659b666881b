package io.lathe.internal.sweep;

import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.machine.GpuStack;
import io.lathe.internal.monitor.TunedFor;
import io.lathe.internal.report.Report;
import io.lathe.internal.select.Preparation;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Scratch;
import io.lathe.internal.util.TempFolder;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.SignatureInputs;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A plan to put under load, and what is known of it.
 *
 * @param name of the model's file or the bundle's folder
 * @param provider null for a plan of the caller's own, who also closes it
 * @param maker gives a case's inputs, and tells what it had to assume
 */
public record SweepTarget(
    String name,
    @Nullable String provider,
    Plan plan,
    boolean onGpu,
    TunedFor tunedFor,
    BiFunction<CaseSpec, Consumer<String>, Map<String, Tensor>> maker)
    implements AutoCloseable {

  public static SweepTarget of(Plan plan) {
    return new SweepTarget(
        "plan", null, plan, plan instanceof DevicePlan, TunedFor.UNKNOWN, fromSignature(plan));
  }

  public static SweepTarget of(Path bundle, OpenOptions options) {
    Progress progress = options.progress();
    progress.step("Opening", 0, 1);
    TunedFor tunedFor = TunedFor.read(bundle, progress::notice);
    String provider = Manifest.read(bundle).provider();
    boolean onGpu =
        tunedFor.onGpu()
            || Providers.installed(_ -> {}).stream()
                .anyMatch(each -> each.name().equals(provider) && each.device() == Device.CUDA);
    Plan plan = Bundle.open(bundle, options);
    return new SweepTarget(fileName(bundle), provider, plan, onGpu, tunedFor, fromSignature(plan));
  }

  /** Builds one provider's plan for a first case, without tuning. It compiles others on arrival. */
  public static SweepTarget of(
      Model model,
      CaseSpec first,
      Optional<Device> device,
      Optional<String> named,
      OpenOptions options) {
    Progress progress = options.progress();
    Provider provider = choose(device, named, progress);
    progress.step("Building " + provider.name(), 0, 1);
    Mix mix = Mix.of(new CaseSpec("first", 1, first.tensors(), first.shapes(), first.file()));
    BuildRequest request =
        Preparation.unprofiled(model, mix, Duration.ZERO, Tuning.DEFAULT, progress);
    Candidate built = provider.build(request);
    return new SweepTarget(
        model.source().map(SweepTarget::fileName).orElse("model"),
        provider.name(),
        options.threads().isEmpty() ? built.plan() : reopened(provider, built, options),
        provider.device() == Device.CUDA,
        TunedFor.UNKNOWN,
        (spec, assumptions) -> Case.resolve(spec, model, assumptions).sample());
  }

  /** A provider is told its threads only when it opens a plan. */
  private static Plan reopened(Provider provider, Candidate built, OpenOptions options) {
    try (Scratch scratch = Scratch.create()) {
      try (Plan _ = built.plan()) {
        built.save(scratch.folder());
      }
      return provider.open(scratch.folder(), options);
    } catch (IOException e) {
      throw new UnavailableException(TempFolder.describe(e), e);
    }
  }

  private static Provider choose(
      Optional<Device> device, Optional<String> named, Progress progress) {
    List<Provider> installed = Providers.installed(progress::notice);
    if (named.isPresent() || device.isPresent()) {
      return available(
          named.orElseGet(() -> Providers.standard(device.orElseThrow(), installed).name()),
          device,
          installed);
    }
    try {
      return available(Providers.standard(Device.CUDA, installed).name(), device, installed);
    } catch (UnavailableException | BadInputException e) {
      progress.notice("using the CPU, as CUDA is not available: " + e.getMessage());
      return available(Providers.standard(Device.CPU, installed).name(), device, installed);
    }
  }

  private static Provider available(String name, Optional<Device> device, List<Provider> all) {
    Provider provider =
        Providers.named(name, all)
            .orElseThrow(
                () ->
                    new BadInputException(
                        "there is no provider '%s'; there are %s"
                            .formatted(name, all.stream().map(Provider::name).toList())));
    if (device.isPresent() && device.get() != provider.device()) {
      throw new BadInputException(name + " does not run on " + Report.label(device.get()));
    }
    provider.checkAvailable();
    return provider;
  }

  private static BiFunction<CaseSpec, Consumer<String>, Map<String, Tensor>> fromSignature(
      Plan plan) {
    return (spec, assumptions) -> SignatureInputs.of(spec, plan.signature(), assumptions);
  }

  private static String fileName(Path path) {
    return String.valueOf(path.toAbsolutePath().normalize().getFileName());
  }

  /** Returns the meters of the plan's GPU; null on the CPU, or if they cannot be read. */
  public @Nullable GpuSensor sensor(Progress progress) {
    try {
      return onGpu ? GpuStack.installed().sensor() : null;
    } catch (LatheException e) {
      progress.notice("the GPU's utilisation, power and energy are not known: " + e.getMessage());
      return null;
    }
  }

  @Override
  public void close() {
    if (provider != null) {
      plan.close();
    }
  }
}
