package io.lathe.internal.cuda;

import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.PlanFiles;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.plan.PlanIndex;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * All that a CUDA plan keeps in a bundle: {@code model.onnx}, {@code plan.json}, {@code
 * kernels/KEY.bin} and {@code templates/}.
 *
 * @param machine the GPU and driver on which the plan was verified
 * @param shapes the sets of input shapes that it was built for
 * @param choices the id of each task's variant, by the task's key
 * @param fp8 the products that an FP8 plan narrows
 * @param slicings for those sets of shapes whose calls from the host run in slices
 * @param templates the user's that are among the choices
 */
public record SavedPlan(
    Model model,
    String machine,
    List<Map<String, Shape>> shapes,
    Map<String, String> choices,
    Fp8Scope fp8,
    List<Slicing> slicings,
    Map<String, byte[]> code,
    List<Template> templates) {
  private static final int FORMAT = 1;
  private static final Pattern DRIVER = Pattern.compile("driver for CUDA (\\d{1,4})\\.");

  record Index(
      int format,
      String machine,
      List<Map<String, List<Long>>> shapes,
      Map<String, String> choices,
      @Nullable List<Sliced> slicings,
      @Nullable List<String> fp8Weights) {}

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
          PlanFiles.toLists(slicing.shapes()),
          cut.count(),
          all ? null : cut.head(),
          all ? null : cut.tail(),
          new TreeMap<>(slicing.choices()));
    }

    Slicing toSlicing() {
      Cut cut = head == null || tail == null ? Cut.all(count) : new Cut(count, head, tail);
      return new Slicing(PlanFiles.toShapes(shapes), cut, choices);
    }
  }

  static String machine(Gpu gpu) {
    int driver = gpu.driverVersion();
    return "%s (sm_%s, driver for CUDA %s.%s)"
        .formatted(gpu.name(), gpu.capability(), driver / 1000, driver % 1000 / 10);
  }

  static Map<String, String> choices(List<Program> programs) {
    Map<String, String> choices = new HashMap<>();
    for (Program program : programs) {
      List<Step> steps = program.steps();
      List<String> variants = program.variants();
      for (int i = 0; i < steps.size(); i++) {
        choices.put(Task.key(steps.get(i).operation()), variants.get(i));
      }
    }
    return choices;
  }

  static Map<String, byte[]> code(List<Program> programs) {
    Map<String, byte[]> code = new HashMap<>();
    programs.forEach(program -> code.putAll(program.code()));
    return code;
  }

  /** Returns this plan with calls in slices, and the machine code of those. */
  SavedPlan with(List<Slicing> sliced, Map<String, byte[]> slicesCode) {
    Map<String, byte[]> all = new HashMap<>(code);
    all.putAll(slicesCode);
    return new SavedPlan(model, machine, shapes, choices, fp8, List.copyOf(sliced), all, templates);
  }

  Frontend frontend(Style style) {
    return new Frontend(style, false, fp8);
  }

  public Schedule lower(Style style, Map<String, Shape> shapes) {
    return frontend(style).lower(model.onnx(), shapes);
  }

  public Backend backend(Style style) {
    return Backend.of(style, codeFor(Gpu.get().driverVersion()), templates);
  }

  /** Returns the stored code, unless a newer CUDA than a driver supports may have compiled it. */
  Map<String, byte[]> codeFor(int driverVersion) {
    Matcher made = DRIVER.matcher(machine);
    return made.find() && Integer.parseInt(made.group(1)) <= driverVersion / 1000 ? code : Map.of();
  }

  void write(Path folder) throws IOException {
    Index index =
        new Index(
            FORMAT,
            machine,
            shapes.stream().map(PlanFiles::toLists).toList(),
            new TreeMap<>(choices),
            slicings.stream().map(Sliced::of).toList(),
            fp8.weights().map(names -> names.stream().sorted().toList()).orElse(null));
    files(folder).write(model, index, templates, code);
  }

  private static PlanFiles files(Path folder) {
    return new PlanFiles(folder, ".bin");
  }

  /** Refuses a plan with a user's kernels unless it is {@code trusted}. */
  public static SavedPlan read(Path folder, boolean trusted) throws IOException {
    return read(folder, trusted, () -> model(folder));
  }

  static Model model(Path folder) {
    return files(folder).model();
  }

  static SavedPlan read(Path folder, boolean trusted, Supplier<Model> model) throws IOException {
    List<Template> templates = UserKernels.open(folder, Device.CUDA, trusted);
    Index index = PlanIndex.read(files(folder).index(), Index.class, FORMAT, "use a newer Lathe");
    Map<String, byte[]> code = files(folder).code();
    return new SavedPlan(
        model.get(),
        index.machine,
        index.shapes.stream().map(PlanFiles::toShapes).toList(),
        index.choices,
        index.fp8Weights == null
            ? Fp8Scope.LARGE
            : Fp8Scope.LARGE.only(Set.copyOf(index.fp8Weights)),
        index.slicings == null
            ? List.of()
            : index.slicings.stream().map(Sliced::toSlicing).toList(),
        code,
        templates);
  }
}
