package io.lathe.internal.kernel.cpu;

import io.lathe.error.UnavailableException;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The compiler and the templates that the tests share. */
final class CpuFixtures {
  private CpuFixtures() {}

  /** Returns the system's compiler, with no cache, or skips the test. */
  static Compiler compiler() {
    try {
      Compiler found = Compiler.find();
      return new Compiler(found.command(), found.version(), Optional.empty(), found.timeLimit());
    } catch (UnavailableException e) {
      return org.junit.jupiter.api.Assumptions.abort(e.getMessage());
    }
  }

  static Compiler none() {
    return Compiler.find(Map.of("CXX", "no-such-compiler"));
  }

  static Template template(String file) {
    return Template.parse(file, Resources.text(CpuFixtures.class, file), false);
  }

  /** Returns an element-wise template of one job, with a knob {@code K}. */
  static Template elementwise(String knob, String body) {
    return Template.parse(
        "mine.cpp",
        """
        // @matches elementwise
        // @knob K %s
        extern "C" void mine(const Io io, int job) {
          for (int row = 0; row < ROWS; row++) for (int i = 0; i < COLUMNS; i++) {
            %s
          }
        }
        """
            .formatted(knob, body),
        false);
  }

  static Catalog catalog(List<Template> templates) {
    return CpuFamilies.catalog(templates, Cpu.current().target());
  }

  static Specialized specialize(ModelCase model) {
    return Specialized.of(model.model(), Schedule.shapes(model.inputs()));
  }

  /** Returns, by key, the first variant of each task that a template matches. */
  static Map<String, String> firstVariants(Specialized model, List<Template> templates) {
    Catalog catalog = catalog(templates);
    Map<String, String> variants = new HashMap<>();
    for (Task task : model.tasks()) {
      catalog.candidates(task.operation()).stream()
          .limit(1)
          .forEach(v -> variants.put(task.key(), v.id()));
    }
    return variants;
  }

  static Graft graft(ModelCase model, Template... templates) {
    Specialized fixed = specialize(model);
    return fixed.with(catalog(List.of(templates)), firstVariants(fixed, List.of(templates)));
  }

  static Map<String, Tensor> run(Graft graft, Map<String, Tensor> inputs) {
    try (Runner runner =
        graft.open(new Libraries(Map.of(), CpuFixtures::compiler), Cpu.current().settings())) {
      return runner.run(inputs);
    }
  }

  static final class Notices implements Progress {
    final List<String> all = new ArrayList<>();

    @Override
    public void notice(String message) {
      all.add(message);
    }
  }

  static BuildRequest request(
      ModelCase given, Path folder, Progress progress, Template... templates) throws IOException {
    List<Path> files = new ArrayList<>();
    for (Template template : templates) {
      files.add(Files.writeString(folder.resolve(template.file()), template.text()));
    }
    Model model = Model.of(given.model());
    return new BuildInputs(
        model,
        model,
        List.of(given.inputs()),
        new Profile("", List.of()),
        Duration.ofMinutes(1),
        progress,
        Tuning.of(files, Optional.empty(), "exhaustive"));
  }
}
