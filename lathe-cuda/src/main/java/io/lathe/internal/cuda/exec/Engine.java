package io.lathe.internal.cuda.exec;

import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Safeguards;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Sections;
import io.lathe.internal.util.CallGate;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Builds and runs the programs of one plan, over one copy of the weights and a few contexts. Safe
 * from many threads. Its owner closes the programs first.
 */
public final class Engine implements AutoCloseable {
  /** Enough to overlap one call's upload, another's kernels and a third's download. */
  public static final int MAX_CONTEXTS = 4;

  private final Backend backend;
  private final Map<String, String> choices;
  private final Weights weights;
  private final Pool<Context> contexts;
  private final OutputMemory outputMemory = new OutputMemory();
  private final RepeatPolicy repeats = new RepeatPolicy();
  private final Map<Long, QueuedCalls> streams = new ConcurrentHashMap<>();
  private final CallGate waits = new CallGate();
  private volatile boolean replays = true;

  Engine(Backend backend, Map<String, String> choices) {
    this.backend = backend;
    this.choices = Map.copyOf(choices);
    this.weights = new Weights(backend.gpu());
    this.contexts = new Pool<>(MAX_CONTEXTS, () -> new Context(backend.gpu()), Context::close);
  }

  /** Returns a program for which there is room, or leaves nothing of it behind. */
  public Program build(Schedule schedule) {
    Program program = new Program(backend, schedule, choices, weights);
    try {
      makeRoom(program.memory().bytes());
      return program;
    } catch (RuntimeException e) {
      program.close();
      throw e;
    }
  }

  /** Returns a call as sections of a schedule. Its maker closes the call's programs. */
  HostCall inSections(Schedule whole, Sections sections, Map<String, String> theirChoices) {
    List<Program> programs = new ArrayList<>();
    try {
      for (Sections.Section section : sections.all()) {
        programs.add(new Program(backend, section.schedule(), theirChoices, weights));
      }
    } catch (RuntimeException | Error e) {
      programs.forEach(Program::close);
      throw e;
    }
    long workBytes = programs.stream().mapToLong(each -> each.memory().bytes()).max().orElse(0);
    return new HostCall(
        programs, sections.slices(), TransferPlan.of(sections, workBytes), whole.outputs());
  }

  private void makeRoom(long bytes) {
    inContext(
        context -> {
          context.makeRoom(bytes);
          return context;
        });
  }

  /** Sets aside the memory for calls up to this one. */
  void makeRoom(HostCall largest) {
    outputMemory.prepare(largest.outputs());
    inContext(
        context -> {
          context.makeRoom(largest.transfers());
          return context;
        });
  }

  Backend backend() {
    return backend;
  }

  Weights weights() {
    return weights;
  }

  /** Whether calls of a general form that keep coming back become CUDA graphs. */
  boolean replays() {
    return replays;
  }

  void replays(boolean on) {
    replays = on;
  }

  RepeatPolicy repeats() {
    return repeats;
  }

  /** Runs a program once, for whoever watches it, and drops what it gives. */
  public void exercise(Program program, Map<String, Tensor> inputs) {
    run(HostCall.whole(program), inputs).outputs().close();
  }

  Context.Outcome run(HostCall call, Map<String, Tensor> inputs) {
    return inContext(
        context -> context.run(call, inputs, () -> outputMemory.allocate(call.outputs())));
  }

  /**
   * Runs a call so that it gives the model's answer or an error.
   *
   * @param wide repeats it in a wider precision, or gives nothing, which is then the result
   */
  Optional<Tensors> runChecked(
      HostCall call,
      Safeguards safeguards,
      Map<String, Tensor> inputs,
      Supplier<Optional<Tensors>> wide) {
    boolean narrow = safeguards.wider().isPresent();
    if (narrow && repeats.startsWide()) {
      return wide.get();
    }
    Context.Outcome outcome = run(call, inputs);
    if (outcome.failure().isEmpty()) {
      if (narrow) {
        repeats.fitted();
      }
      return Optional.of(outcome.outputs());
    }
    outcome.outputs().close();
    Optional<BadInputException> mistake = outcome.failure().get().badIndex(safeguards);
    if (mistake.isPresent()) {
      throw mistake.get();
    }
    Optional<Tensors> outputs = wide.get();
    outputs.ifPresent(_ -> repeats.repeated());
    return outputs;
  }

  void enqueue(Executable program, Map<Buffer, Long> edges, long stream) {
    inContext(
        context -> {
          context.follow(stream);
          enqueue(context, program, edges, stream);
          return context;
        });
  }

  void enqueue(Context context, Executable program, Map<Buffer, Long> edges, long stream) {
    calls(stream)
        .enqueue(program.safeguards(), status -> context.enqueue(program, edges, stream, status));
  }

  /** Drops what is known of a stream that has been waited for, and of the failures so far. */
  void forget(long stream) {
    Optional.ofNullable(streams.remove(stream)).ifPresent(QueuedCalls::close);
    repeats.reset();
  }

  /** Waits for a stream, and throws the failure of a call that was queued on it. */
  void synchronize(long stream) {
    waits.call(
        () -> {
          calls(stream).synchronize();
          return stream;
        });
  }

  private QueuedCalls calls(long stream) {
    return streams.computeIfAbsent(stream, _ -> new QueuedCalls(backend.gpu(), stream, repeats));
  }

  long bytes() {
    return contexts.members().stream().mapToLong(Context::bytes).sum() + weights.bytes();
  }

  <R> R inContext(Function<Context, R> call) {
    try {
      return contexts.use(call);
    } catch (CudaException e) {
      if (!e.isOutOfMemory()) {
        throw e;
      }
      // A call that fits by itself must not fail for the memory that other contexts hold.
      return contexts.useAlone(Context::shrink, call);
    }
  }

  @Override
  public void close() {
    contexts.close();
    waits.close(() -> streams.values().forEach(QueuedCalls::close));
    outputMemory.clear();
  }
}
