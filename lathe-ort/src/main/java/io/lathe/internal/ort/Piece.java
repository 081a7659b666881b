package io.lathe.internal.ort;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.util.Map;

/**
 * A small part of a model, run by the oracle's kernels. Hundreds may be open at once, so it keeps
 * no memory between calls, and few threads.
 */
public final class Piece implements AutoCloseable {
  private static final int MAX_THREADS = 4;

  private final Runner runner;

  /**
   * Loads a model whose outputs need no declared type.
   *
   * @param heavy whether it does enough work to have threads of its own
   * @throws io.lathe.error.BadInputException if ONNX Runtime refuses it
   */
  public Piece(OnnxModel model, boolean heavy) {
    int threads = heavy ? Math.min(Runtime.getRuntime().availableProcessors(), MAX_THREADS) : 1;
    Setup setup =
        options -> {
          SessionSettings.UNOPTIMIZED.withThreads(threads).withoutSpinning().applyTo(options);
          options.setCPUArenaAllocator(false);
          options.setMemoryPatternOptimization(false);
        };
    this.runner = Runner.loaded(Model.of(model), setup);
  }

  public Map<String, Tensor> run(Map<String, Tensor> inputs) {
    return runner.run(inputs);
  }

  @Override
  public void close() {
    runner.close();
  }
}
