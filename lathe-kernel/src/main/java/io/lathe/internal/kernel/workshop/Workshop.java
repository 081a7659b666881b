package io.lathe.internal.kernel.workshop;

import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What the operator assistant needs of a device. Found with {@link java.util.ServiceLoader}. */
public interface Workshop {
  /** The most that the device does, as measured: operations and bytes in a second. */
  record Roofline(String machine, double flops, double bytes) {}

  /** The variant that a plan would use for a task, and its time in microseconds. */
  record InUse(String variant, double micros) {}

  /** A node that the device leaves to ONNX Runtime on the CPU, and why. */
  record FallbackNode(String node, String op, String reason) {}

  /** The tasks of a model, and the nodes that belong to none because they fall back. */
  record Lowered(List<Task> tasks, List<FallbackNode> fallback) {}

  Device device();

  /** Returns the name of the provider whose builds tune kernels on this device. */
  String provider();

  /** Returns what becomes of a rewritten model, after fusion. This does not need the device. */
  Lowered lower(Model model, List<Map<String, Tensor>> samples, List<Template> templates);

  default List<Task> tasks(
      Model model, List<Map<String, Tensor>> samples, List<Template> templates) {
    return lower(model, samples, templates).tasks();
  }

  /**
   * Returns the generated source of a variant's kernels, or with none given of our first choice for
   * the task. It is empty where a library does all the work. This does not need the device.
   */
  List<String> sources(Task task, Optional<String> variant, List<Template> templates);

  /**
   * Times each task, by its key, in the best variant on record or else in the untuned one.
   *
   * @throws io.lathe.error.UnavailableException if the device is not there
   */
  Map<String, InUse> time(List<Task> tasks, Tuning tuning, Progress progress);

  /** Measures the device's ceilings. */
  Roofline roofline();
}
