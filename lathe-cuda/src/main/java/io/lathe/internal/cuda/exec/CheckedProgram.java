package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Safeguards;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A program that gives the model's answer or an error. A call that leaves its range is repeated in
 * a wide form, which is built when first needed. Safe from many threads.
 */
public final class CheckedProgram implements AutoCloseable {
  private final Engine engine;
  private final Program program;
  private final HostCall whole;
  private final Safeguards safeguards;
  private final ReentrantLock widening = new ReentrantLock();
  private volatile @Nullable CheckedProgram wide;

  public CheckedProgram(Engine engine, Schedule schedule) {
    this.engine = engine;
    this.program = engine.build(schedule);
    this.whole = HostCall.whole(program);
    this.safeguards = schedule.safeguards();
  }

  public Program program() {
    return program;
  }

  /** Runs on inputs of exactly the program's types. */
  public Tensors run(Map<String, Tensor> inputs) {
    return run(whole, inputs);
  }

  /**
   * Does the same where some inputs and outputs are on the GPU, at these addresses, and returns the
   * other outputs. Whatever writes those inputs has ended.
   */
  public Tensors run(Map<String, Tensor> inputs, Map<String, Long> onGpu) {
    return engine
        .runChecked(
            whole.leaving(onGpu), safeguards, inputs, () -> Optional.of(wide().run(inputs, onGpu)))
        .orElseThrow();
  }

  /** {@code call} is this program's, or one in sections that were cut from its schedule. */
  Tensors run(HostCall call, Map<String, Tensor> inputs) {
    return engine
        .runChecked(call, safeguards, inputs, () -> Optional.of(wide().run(inputs)))
        .orElseThrow();
  }

  void enqueue(Map<Buffer, Long> edges, long stream) {
    boolean widens = safeguards.wider().isPresent() && engine.repeats().queuesWide();
    engine.enqueue(widens ? wide().program : program, edges, stream);
  }

  private CheckedProgram wide() {
    widening.lock();
    try {
      CheckedProgram built = wide;
      if (built == null) {
        built = new CheckedProgram(engine, safeguards.wider().orElseThrow().get());
        wide = built;
      }
      return built;
    } finally {
      widening.unlock();
    }
  }

  /** No thread may be using it. */
  @Override
  public void close() {
    program.close();
    Optional.ofNullable(wide).ifPresent(CheckedProgram::close);
  }
}
