package io.lathe.internal.kernel.cpu;

import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.RuntimeFacts;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** ONNX Runtime with the user's C and C++ kernels in the place of the nodes that they do faster. */
public final class CpuProvider implements Provider {
  static final String NAME = "cpu-kernels";

  private final Supplier<Compiler> compiler;

  public CpuProvider() {
    this(Compiler::find);
  }

  CpuProvider(Supplier<Compiler> compiler) {
    this.compiler = compiler;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Device device() {
    return Device.CPU;
  }

  @Override
  public Precision precision() {
    return Precision.FP32;
  }

  @Override
  public boolean appliesTo(Model model, Tuning tuning) {
    return tuning.templates().stream()
        .anyMatch(
            file ->
                Template.device(String.valueOf(file.getFileName()))
                    .equals(Optional.of(Device.CPU)));
  }

  /** A bundle needs no compiler on the CPU that it was made for, so only a build asks for one. */
  @Override
  public void checkAvailable() {
    var _ = Fallback.version();
  }

  @Override
  public Map<String, String> fingerprint() {
    String version;
    try {
      version = compiler.get().version();
    } catch (UnavailableException _) {
      version = "none";
    }
    return Map.of("onnxruntime", Fallback.version(), "compiler", version);
  }

  /** A compiler matters only on another CPU, and asking it for its version takes a process. */
  @Override
  public Map<String, String> environment(Path folder) {
    return Map.of(
        "onnxruntime", Fallback.version(), "lathe-graph", RuntimeFacts.build(Rewriter.class));
  }

  @Override
  public List<Map<String, Shape>> tunedShapes(Path folder) throws IOException {
    return CpuIndex.FORMAT.read(folder, true).index().sessions().stream()
        .map(CpuIndex.Session::shapes)
        .toList();
  }

  @Override
  public Candidate build(BuildRequest request) {
    Compiler found = compiler.get();
    return new CpuBuild(request, () -> found).run();
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    return open(folder, OpenOptions.defaults().withProgress(progress));
  }

  @Override
  public Plan open(Path folder, OpenOptions options) throws IOException {
    SavedPlan<CpuIndex> saved = CpuIndex.FORMAT.read(folder, options.trustsKernels());
    Progress progress = options.progress();
    Cpu here = Cpu.current();
    Libraries stored = new Libraries(saved.code(), compiler);
    if (saved.templates().isEmpty()) {
      return new CpuPlan(saved, stored, options);
    }
    String why =
        "this bundle's kernels were built and verified on %s, and this is %s"
            .formatted(saved.index().cpu().describe(), here.describe());
    if (here.isLike(saved.index().cpu())) {
      try {
        return new CpuPlan(saved, stored, options);
      } catch (UnavailableException e) {
        why = "this bundle's machine code cannot be used as it is";
      }
    }
    Libraries fresh = new Libraries(Map.of(), compiler);
    try {
      var _ = fresh.compiler();
    } catch (UnavailableException missing) {
      if (!here.runsCodeOf(saved.index().cpu())) {
        throw new UnavailableException(
            why + ", so they must be recompiled. " + missing.getMessage(), missing);
      }
      progress.notice(
          why
              + ": with no compiler here, they run as they are, as this CPU has all their instructions");
      return new CpuPlan(saved, stored, options);
    }
    progress.notice(
        why
            + ": the kernels are recompiled; optimize again for a plan that is verified and measured here");
    return new CpuPlan(saved, fresh, options);
  }
}
