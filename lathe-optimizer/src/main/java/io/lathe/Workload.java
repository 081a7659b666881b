package io.lathe;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Internal;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.SampleOutputs;
import io.lathe.internal.workload.WorkloadFile;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The calls that a plan is built for, checked on and timed on. */
public final class Workload {
  private final Mix mix;

  /**
   * A case, without the values of its inputs.
   *
   * @param share of the traffic, from 0 to 1
   * @param realInputs whether its inputs are given, and not seeded
   * @param shapes those that are known without reading a file or the model; of ranges, the middle
   */
  public record CaseSummary(
      String name, double share, boolean realInputs, Map<String, Shape> shapes) {}

  private Workload(Mix mix) {
    this.mix = mix;
  }

  private Workload(Map<String, Tensor> tensors, Map<String, Shape> shapes) {
    this(Mix.of(new CaseSpec("default", 1, tensors, shapes)));
  }

  /** Returns calls like this real one. The optimizer copies the tensors when it starts. */
  public static Workload of(Map<String, Tensor> sample) {
    return new Workload(sample, Map.of());
  }

  /** Returns calls like this real one. The tensors must stay open until the optimizer starts. */
  public static Workload of(Tensors sample) {
    return of(sample.asMap());
  }

  /**
   * Returns calls like this real one, with the outputs that it must give. They are the reference
   * for a model with custom operators, which ONNX Runtime cannot run.
   */
  public static Workload of(Map<String, Tensor> sample, Map<String, Tensor> expected) {
    return builder().add("default", 1, sample, expected).build();
  }

  /** Returns calls like this real one, with the outputs that an npz or npy file holds for it. */
  public static Workload of(Map<String, Tensor> sample, Path expected) {
    CaseSpec only = new CaseSpec("default", 1, sample, Map.of());
    return new Workload(Mix.of(only.with(new SampleOutputs(Map.of(), expected))));
  }

  /**
   * Returns calls with seeded inputs of these shapes. Inputs that are not named take their shapes
   * from the model, and the report says what was assumed where the model leaves a size open.
   */
  public static Workload ofShapes(Map<String, Shape> shapes) {
    return new Workload(Map.of(), shapes);
  }

  /**
   * Returns calls with seeded inputs whose sizes are spread evenly over ranges. Axes that the model
   * ties together move together, so one of its ids, mask and token types stands for all.
   *
   * {@snippet :
   * Workload.ofRanges(Map.of("input_ids", ShapeRange.parse("1..32x8..512")));
   * }
   */
  public static Workload ofRanges(Map<String, ShapeRange> ranges) {
    return ofRanges(ranges, Map.of());
  }

  /**
   * Does the same with the values of a real call, which are cut short or repeated to each size.
   *
   * @throws BadInputException if there are values, and each range holds only one shape
   */
  public static Workload ofRanges(Map<String, ShapeRange> ranges, Map<String, Tensor> sample) {
    return builder().addRanges("default", 1, ranges, sample).build();
  }

  /** Returns calls with seeded inputs whose shapes all come from the model's signature. */
  public static Workload seeded() {
    return ofShapes(Map.of());
  }

  /**
   * Reads a workload file, in YAML or JSON. The optimizer reads the tensor files that it names.
   *
   * @throws BadInputException if the file is at fault; the message has the line
   */
  public static Workload read(Path file) {
    return new Workload(WorkloadFile.read(file));
  }

  /** Starts a workload of several named, weighted cases. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Returns this workload with the number of calls that a plan is expected to serve.
   *
   * @throws BadInputException if that is fewer than 1
   */
  public Workload withExpectedCalls(long calls) {
    return new Workload(new Mix(mix.name(), calls, mix.cases(), mix.goal()));
  }

  /**
   * Returns this workload for a caller who does not read the output rows of padded tokens. Every
   * plan then gives zeros there, and may leave out the work on them. The optimizer refuses a model
   * that has no mask.
   */
  public Workload withPaddingIgnored() {
    Goal goal = mix.goal().orElse(Goal.IGNORING_PADDING);
    return new Workload(new Mix(mix.name(), mix.expectedCalls(), mix.cases(), goal));
  }

  /** Returns the number of calls that a plan is expected to serve, if it was given. */
  public OptionalLong expectedCalls() {
    Long calls = mix.expectedCalls();
    return calls == null ? OptionalLong.empty() : OptionalLong.of(calls);
  }

  /** Describes the cases, in their order. */
  public List<CaseSummary> cases() {
    double total = mix.cases().stream().mapToDouble(CaseSpec::weight).sum();
    return mix.cases().stream().map(each -> summary(each, total)).toList();
  }

  private static CaseSummary summary(CaseSpec spec, double totalWeight) {
    Map<String, Shape> shapes = new LinkedHashMap<>(spec.shapes());
    spec.tensors().forEach((input, tensor) -> shapes.put(input, tensor.shape()));
    return new CaseSummary(
        spec.name(),
        spec.weight() / totalWeight,
        spec.file() != null || !spec.tensors().isEmpty(),
        Collections.unmodifiableMap(shapes));
  }

  /**
   * Returns the workload of a mix.
   *
   * @hidden
   */
  @Internal
  public static Workload of(Mix mix) {
    return new Workload(mix);
  }

  /**
   * Returns the cases with their inputs, and the goal.
   *
   * @hidden
   */
  @Internal
  public Mix mix() {
    return mix;
  }

  /**
   * Collects cases. A weight is a case's share of the traffic, relative to the other weights. A
   * case of weight 0 must pass parity too, but its time does not count.
   */
  public static final class Builder {
    private final List<CaseSpec> cases = new ArrayList<>();
    private @Nullable String name;
    private @Nullable Long expectedCalls;

    private Builder() {}

    /** Names the workload in the report. */
    public Builder name(String workload) {
      this.name = workload;
      return this;
    }

    /** Says how many calls a plan is expected to serve, which its projected total time needs. */
    public Builder expectedCalls(long calls) {
      this.expectedCalls = calls;
      return this;
    }

    /**
     * Adds calls like this real one. The tensors must stay open until the optimizer starts.
     *
     * @throws BadInputException if the name is empty, or the weight negative or not finite
     */
    public Builder add(String caseName, double weight, Map<String, Tensor> sample) {
      cases.add(new CaseSpec(caseName, weight, sample, Map.of()));
      return this;
    }

    /**
     * Does the same, with the outputs that the call must give: see {@link Workload#of(Map, Map)}.
     */
    public Builder add(
        String caseName, double weight, Map<String, Tensor> sample, Map<String, Tensor> expected) {
      cases.add(
          new CaseSpec(caseName, weight, sample, Map.of()).with(new SampleOutputs(expected, null)));
      return this;
    }

    /**
     * Adds calls with seeded inputs, as {@link Workload#ofShapes} makes them.
     *
     * @throws BadInputException if the name is empty, or the weight negative or not finite
     */
    public Builder addShapes(String caseName, double weight, Map<String, Shape> shapes) {
      cases.add(new CaseSpec(caseName, weight, Map.of(), shapes));
      return this;
    }

    /** Does the same over ranges, as {@link Workload#ofRanges(Map)} does. */
    public Builder addRanges(String caseName, double weight, Map<String, ShapeRange> ranges) {
      return addRanges(caseName, weight, ranges, Map.of());
    }

    /** Does the same with a real call's values, as {@link Workload#ofRanges(Map, Map)} does. */
    public Builder addRanges(
        String caseName,
        double weight,
        Map<String, ShapeRange> ranges,
        Map<String, Tensor> sample) {
      cases.add(new CaseSpec(caseName, weight, sample, Map.of()).over(new TreeMap<>(ranges)));
      return this;
    }

    /**
     * Returns the workload.
     *
     * @throws BadInputException if no case has a weight above 0, two have one name, or the expected
     *     calls are fewer than 1
     */
    public Workload build() {
      return new Workload(new Mix(name, expectedCalls, cases));
    }
  }
}
