package io.lathe.internal.ort;

import ai.onnxruntime.OrtEnvironment;
import io.lathe.internal.bundle.Version;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.Objects;

/**
 * Runs what another back end cannot. Unlike a plan, it takes a model whose outputs have no declared
 * type. Calls may overlap each other, but not {@link #close}.
 */
public final class Fallback implements AutoCloseable {
  /** The parts of one call run in turn, so none may keep the cores busy after it has ended. */
  private static final SessionSettings SETTINGS = SessionSettings.REWRITTEN.withoutSpinning();

  private final Runner runner;

  /**
   * Loads a model.
   *
   * @throws io.lathe.error.BadInputException if ONNX Runtime refuses it
   */
  public Fallback(Model model) {
    this(model, 0);
  }

  /** Loads a model for so many threads, or with 0 for all usable cores. */
  public Fallback(Model model, int threads) {
    this.runner = Runner.loaded(model, SETTINGS.withThreads(threads));
  }

  /** Whether a model may be cut at a tensor of this type. Narrow ones stay with their scales. */
  public static boolean carries(DataType type) {
    return type == DataType.BFLOAT16 || !type.isNarrow();
  }

  /** Opens a whole model as a plan, with the same settings. */
  public static Plan plan(Model model) {
    return OrtPlan.of(model, SETTINGS);
  }

  /** Tells one version from another without loading the native library. */
  public static String build() {
    Class<?> type = OrtEnvironment.class;
    return Objects.requireNonNullElseGet(
        type.getPackage().getImplementationVersion(), () -> Version.ofCode(type));
  }

  public static String version() {
    return Ort.version();
  }

  public Map<String, Tensor> run(Map<String, Tensor> inputs) {
    return runner.run(inputs);
  }

  /** Does what {@link #run} does, with outputs whose memory is freed when they are closed. */
  public Tensors serve(Map<String, Tensor> inputs) {
    return runner.serve(inputs);
  }

  @Override
  public void close() {
    runner.close();
  }
}
