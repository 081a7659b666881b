package io.lathe.internal.ort;

import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.Map;
import java.util.Set;

/**
 * Runs what another back end cannot. Unlike a plan, it takes a model whose outputs have no declared
 * type. Calls may overlap each other, but not {@link #close}.
 */
public final class Fallback implements AutoCloseable {
  /** The parts of one call run in turn, so none may keep the cores busy after it has ended. */
  private static final Settings SETTINGS = Settings.REWRITTEN.withoutSpinning();

  private static final Set<DataType> PASSED_AS_SIGNED =
      Set.of(DataType.UINT16, DataType.UINT32, DataType.UINT64);

  private final Runner runner;

  /**
   * Loads a model.
   *
   * @throws io.lathe.error.BadInputException if ONNX Runtime refuses it
   */
  public Fallback(Model model) {
    this.runner = Runner.loaded(model, SETTINGS);
  }

  /** Whether tensors of a type can go into a model and come out of one. */
  public static boolean carries(DataType type) {
    return OrtTensors.canFeed(type) || PASSED_AS_SIGNED.contains(type);
  }

  public static String version() {
    return Ort.version();
  }

  public Map<String, Tensor> run(Map<String, Tensor> inputs) {
    return runner.run(inputs);
  }

  @Override
  public void close() {
    runner.close();
  }
}
