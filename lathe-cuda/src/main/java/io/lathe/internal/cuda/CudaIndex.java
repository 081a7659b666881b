package io.lathe.internal.cuda;

import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.kernel.device.PlanFormat;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The {@code plan.json} of a CUDA plan.
 *
 * @param machine the GPU and driver on which the plan was verified
 * @param shapes the sets of input shapes that it was built for
 * @param choices the id of each task's variant, by the task's key
 * @param slicings for those sets of shapes whose calls from the host run in slices
 * @param fp8Weights those of the products that an FP8 plan narrows, if not all large ones
 * @param otherShapes how calls of those run, unless each is compiled when it first comes
 * @param fusesIndices whether the choices are for the steps that {@code IndexFusion} leaves
 */
public record CudaIndex(
    int format,
    String machine,
    List<Map<String, List<Long>>> shapes,
    Map<String, String> choices,
    @Nullable List<Sliced> slicings,
    @Nullable List<String> fp8Weights,
    @Nullable OpenPlan otherShapes,
    @Nullable Boolean fusesIndices) {
  public static final PlanFormat<CudaIndex> FORMAT =
      new PlanFormat<>(Device.CUDA, CudaIndex.class, 1, ".bin", true, "use a newer Lathe");

  private static final Pattern DRIVER = Pattern.compile("driver for CUDA (\\d{1,4})\\.");

  /** Without {@code head} and {@code tail}, every step is sliced. */
  record Sliced(
      Map<String, List<Long>> shapes,
      int count,
      @Nullable Integer head,
      @Nullable Integer tail,
      Map<String, String> choices) {
    static Sliced of(Slicing slicing) {
      Cut cut = slicing.cut();
      boolean all = cut.equals(Cut.all(cut.count()));
      return new Sliced(
          PlanFormat.toLists(slicing.shapes()),
          cut.count(),
          all ? null : cut.head(),
          all ? null : cut.tail(),
          new TreeMap<>(slicing.choices()));
    }

    Slicing toSlicing() {
      Cut cut = head == null || tail == null ? Cut.all(count) : new Cut(count, head, tail);
      return new Slicing(PlanFormat.toShapes(shapes), cut, choices);
    }
  }

  static String describe(Gpu gpu) {
    int driver = gpu.driverVersion();
    return "%s (sm_%s, driver for CUDA %s.%s)"
        .formatted(gpu.name(), gpu.capability(), driver / 1000, driver % 1000 / 10);
  }

  static CudaIndex of(
      String machine,
      List<Map<String, Shape>> shapes,
      Map<String, String> choices,
      List<Slicing> slicings,
      Fp8Scope fp8) {
    return new CudaIndex(
        FORMAT.version(),
        machine,
        shapes.stream().map(PlanFormat::toLists).toList(),
        new TreeMap<>(choices),
        slicings.stream().map(Sliced::of).toList(),
        fp8.weights().map(names -> names.stream().sorted().toList()).orElse(null),
        null,
        true);
  }

  CudaIndex with(OpenPlan open) {
    return new CudaIndex(
        format, machine, shapes, choices, slicings, fp8Weights, open, fusesIndices);
  }

  List<Map<String, Shape>> inputShapes() {
    return shapes.stream().map(PlanFormat::toShapes).toList();
  }

  List<Slicing> slicedCalls() {
    return slicings == null ? List.of() : slicings.stream().map(Sliced::toSlicing).toList();
  }

  Frontend frontend(Style style) {
    return new Frontend(
        style,
        false,
        fp8Weights == null ? Fp8Scope.LARGE : Fp8Scope.LARGE.only(Set.copyOf(fp8Weights)),
        Boolean.TRUE.equals(fusesIndices));
  }

  /**
   * Whether a driver can load the stored code, which a newer CUDA than its own may have compiled.
   */
  boolean suits(int driverVersion) {
    Matcher made = DRIVER.matcher(machine);
    return made.find() && Integer.parseInt(made.group(1)) <= driverVersion / 1000;
  }

  public static Schedule lower(SavedPlan<CudaIndex> saved, Style style, Map<String, Shape> shapes) {
    return saved.index().frontend(style).lower(saved.model().onnx(), shapes);
  }

  public static Backend backend(SavedPlan<CudaIndex> saved, Style style) {
    boolean usable = saved.index().suits(Gpu.get().driverVersion());
    return Backend.of(style, usable ? saved.code() : Map.of(), saved.templates());
  }
}
