package io.lathe.internal.kernel.cpu;

import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.Elementwise;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.TemplateFamily;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.plan.Device;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** The ways to run an operation on the CPU, other than ONNX Runtime's own. */
record CpuCatalog(List<Template> templates, Target target) {
  /** The id of the choice that leaves a task to ONNX Runtime. */
  static final String RUNTIME = "onnxruntime";

  private static final Family COPY =
      new TemplateFamily(
          Template.parse("copy.cpp", Resources.text(CpuCatalog.class, "copy.cpp"), true),
          CpuCatalog::copy);

  CpuCatalog {
    templates = templates.stream().filter(template -> template.device() == Device.CPU).toList();
  }

  private static Launch copy(Formula value, View output) {
    Operation operation = new Elementwise(value, output);
    return COPY.variants(operation, new Target(0, 1, 0)).getFirst().launches().get().getFirst();
  }

  /** Returns the variants of all matching templates, by id. */
  SequencedMap<String, Variant> variants(Operation operation) {
    SequencedMap<String, Variant> variants = new LinkedHashMap<>();
    for (Template template : templates) {
      new TemplateFamily(template, CpuCatalog::copy)
          .variants(operation, target)
          .forEach(v -> variants.put(v.id(), v));
    }
    return variants;
  }

  /** Whether ONNX Runtime can do an operation without any template. */
  static boolean isStandard(Operation operation) {
    return !(operation instanceof Custom);
  }
}
