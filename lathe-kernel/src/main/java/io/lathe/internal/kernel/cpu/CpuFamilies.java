package io.lathe.internal.kernel.cpu;

import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.Elementwise;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.TemplateFamily;
import io.lathe.plan.Device;
import java.util.List;

/** On the CPU only a user's templates compete, against ONNX Runtime's own kernels. */
final class CpuFamilies implements Catalog.DeviceFamilies {
  /** The id of the choice that leaves a task to ONNX Runtime. */
  static final String RUNTIME = "onnxruntime";

  private static final Family COPY =
      new TemplateFamily(
          Template.parse("copy.cpp", Resources.text(CpuFamilies.class, "copy.cpp"), true),
          CpuFamilies::copy);

  private CpuFamilies() {}

  static Catalog catalog(List<Template> templates, Target target) {
    List<Template> own = templates.stream().filter(each -> each.device() == Device.CPU).toList();
    return new Catalog(Style.ROW_MAJOR, target, new CpuFamilies(), own);
  }

  @Override
  public List<Family> contenders(Operation operation) {
    return List.of();
  }

  @Override
  public List<Family> lastResorts() {
    return List.of();
  }

  @Override
  public Family of(Template template) {
    return new TemplateFamily(template, CpuFamilies::copy);
  }

  private static Launch copy(Formula value, View output) {
    Operation operation = new Elementwise(value, output);
    return COPY.variants(operation, new Target(0, 1, 0)).getFirst().launches().get().getFirst();
  }

  /** Whether ONNX Runtime can do an operation without any template. */
  static boolean isStandard(Operation operation) {
    return !(operation instanceof Custom);
  }
}
