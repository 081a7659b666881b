package io.lathe.internal.conformance;

import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnxruntime.OrtException;
import io.lathe.error.LatheException;
import io.lathe.error.OutOfRangeException;
import io.lathe.internal.conformance.CaseResult.Kind;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Takes one case through read, rewrite, write and read again, and runs it on a provider. */
final class ConformanceRun {
  /** The tolerances of ONNX's own runner, which no node case overrides. */
  private static final double RTOL = 1e-3;

  private static final double BFLOAT16_RTOL = 0x1p-6;
  private static final double ATOL = 1e-7;

  private final NodeCase test;
  private final Path folder;

  private ConformanceRun(NodeCase test, Path folder) {
    this.test = test;
    this.folder = folder;
  }

  static CaseResult run(NodeCase test, Provider provider, Path scratch) {
    try {
      return new ConformanceRun(test, Files.createTempDirectory(scratch, "case")).run(provider);
    } catch (IOException | RuntimeException | AssertionError e) {
      // An FP16 build checks its own range on the sample, and so rejects itself before parity can.
      boolean rejected = e instanceof OutOfRangeException && provider.precision() == Precision.FP16;
      return new CaseResult(test, rejected ? Kind.REJECTED : Kind.FAILED, describe(e));
    }
  }

  static BuildRequest request(Model model, Map<String, Tensor> inputs) {
    Profile none = new Profile("Not profiled.", List.of());
    return new BuildInputs(model, model, List.of(inputs), none, Duration.ZERO, Progress.NONE);
  }

  private CaseResult run(Provider provider) throws IOException {
    Model original = read("original", test.model());
    Path written = folder.resolve("rewritten.onnx");
    Model.of(new Rewriter(new OrtEvaluator()).rewrite(original.onnx()).model()).write(written);
    Model rewritten = Model.read(written);
    Map<String, Tensor> inputs = NodeCase.tensors(test.inputs(), folder.resolve("inputs"));
    Map<String, Tensor> expected = NodeCase.tensors(test.outputs(), folder.resolve("outputs"));
    Optional<String> excuse = ortFault(() -> strictly(test, expected, reference(original, inputs)));
    if (excuse.isPresent()) {
      return verdict(Kind.ORT_FAILS, excuse);
    }
    Candidate candidate = provider.build(request(rewritten, inputs));
    try (Plan plan = candidate.plan();
        Tensors outputs = plan.run(inputs)) {
      Map<String, Tensor> actual = outputs.asMap();
      boolean half =
          provider.precision() == Precision.FP16
              && !test.isRandom()
              && typeFault(expected, actual).isEmpty();
      Optional<String> fault =
          half
              ? Parity.compare(expected, actual, Precision.FP16).failure()
              : strictly(test, expected, actual);
      if (fault.isPresent()) {
        return verdict(half ? Kind.REJECTED : Kind.FAILED, fault);
      }
      boolean whole =
          candidate.placements().stream().allMatch(step -> step.device() == provider.device());
      return verdict(whole ? Kind.NATIVE : Kind.FALLBACK, fault);
    }
  }

  private Model read(String name, ModelProto model) throws IOException {
    return Model.read(Files.write(folder.resolve(name + ".onnx"), model.toByteArray()));
  }

  private static Map<String, Tensor> reference(Model model, Map<String, Tensor> inputs) {
    try (Plan plan = Reference.open(model)) {
      return plan.run(inputs).asMap();
    }
  }

  /** Only ONNX Runtime's own errors excuse a case; Lathe's, on the way to it, do not. */
  private static Optional<String> ortFault(Supplier<Optional<String>> check) {
    try {
      return check.get();
    } catch (LatheException e) {
      if (e.getCause() instanceof OrtException) {
        return Optional.of(e.getMessage());
      }
      throw e;
    }
  }

  static Optional<String> strictly(
      NodeCase test, Map<String, Tensor> expected, Map<String, Tensor> actual) {
    if (test.isRandom()) {
      return typeFault(expected, actual);
    }
    boolean coarse = expected.values().stream().anyMatch(t -> t.dataType() == DataType.BFLOAT16);
    var allclose = new Tolerance.Allclose(coarse ? BFLOAT16_RTOL : RTOL, ATOL);
    Tolerance tolerance = new Tolerance(OptionalDouble.empty(), Optional.of(allclose), 0);
    return Parity.compare(expected, actual, Precision.FP32, tolerance).failure();
  }

  /** A tensor's text is its type and shape. */
  private static Optional<String> typeFault(
      Map<String, Tensor> expected, Map<String, Tensor> actual) {
    return actual.toString().equals(expected.toString())
        ? Optional.empty()
        : Optional.of("the outputs are " + actual + ", not " + expected);
  }

  private CaseResult verdict(Kind kind, Optional<String> detail) {
    return new CaseResult(test, kind, detail.orElse(""));
  }

  private static String describe(Throwable failure) {
    String place =
        Arrays.stream(failure.getStackTrace())
            .filter(frame -> frame.getClassName().startsWith("io.lathe."))
            .limit(2)
            .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
            .collect(Collectors.joining(" < "));
    return "%s at %s: %s"
        .formatted(failure.getClass().getSimpleName(), place, failure.getMessage())
        .replaceAll("\\s+", " ");
  }
}
