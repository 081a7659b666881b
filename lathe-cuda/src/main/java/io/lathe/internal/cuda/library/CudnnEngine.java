package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.library.Descriptors.Draft;
import io.lathe.internal.cuda.library.Descriptors.Key;
import io.lathe.internal.cuda.library.Descriptors.Kind;
import io.lathe.internal.cuda.lower.ElementType;
import io.lathe.internal.cuda.lower.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * One of cuDNN's engines with its knobs set.
 *
 * @param compiles whether preparing it runs NVRTC, which takes far longer than loading a kernel
 */
record CudnnEngine(long index, SortedMap<Long, Long> knobs, boolean compiles) {
  private static final int HEURISTICS_FALLBACK = 2;
  private static final int HEURISTICS_A = 3;
  private static final int MAX_PROPOSALS = 24;
  private static final int MAX_KNOBS = 24;
  private static final int MAX_NOTES = 16;
  private static final long RUNTIME_COMPILATION = 0;

  /** Notes that break our promises: inputs converted down, sums in FP16, varying results. */
  private static final Set<Long> NEVER = Set.of(1L, 2L, 4L);

  /** On FP32 operands, tensor cores mean TF32. */
  private static final long TENSOR_CORE = 0;

  /** Returns the engines that cuDNN proposes and whose arithmetic we accept, in its order. */
  static List<CudnnEngine> propose(Staged staged) {
    List<CudnnEngine> engines = new ArrayList<>();
    Cudnn.get()
        .withHandle(
            handle -> {
              try (Descriptors descriptors = new Descriptors()) {
                long graph = CudnnGraph.describe(descriptors, staged, handle);
                for (int mode : new int[] {HEURISTICS_A, HEURISTICS_FALLBACK}) {
                  long heuristics =
                      descriptors
                          .create(Kind.HEURISTICS)
                          .set(Key.HEURISTICS_GRAPH, graph)
                          .set(Key.HEURISTICS_MODE, mode)
                          .finish();
                  for (long config :
                      descriptors.children(
                          heuristics, Key.HEURISTICS_RESULTS, Kind.ENGINE_CONFIG, MAX_PROPOSALS)) {
                    read(descriptors, config, staged.conv.storage()).ifPresent(engines::add);
                  }
                }
              }
            });
    return engines.stream().distinct().toList();
  }

  private static Optional<CudnnEngine> read(Descriptors from, long config, ElementType type) {
    long engine = from.children(config, Key.CONFIG_ENGINE, Kind.ENGINE, 1)[0];
    if (Arrays.stream(from.numbers(engine, Key.ENGINE_NUMERICAL_NOTES, MAX_NOTES))
        .anyMatch(
            note -> NEVER.contains(note) || (note == TENSOR_CORE && type == ElementType.F32))) {
      return Optional.empty();
    }
    SortedMap<Long, Long> knobs = new TreeMap<>();
    for (long knob : from.children(config, Key.CONFIG_KNOBS, Kind.KNOB_CHOICE, MAX_KNOBS)) {
      knobs.put(from.numbers(knob, Key.KNOB_TYPE, 1)[0], from.numbers(knob, Key.KNOB_VALUE, 1)[0]);
    }
    boolean compiles =
        Arrays.stream(from.numbers(engine, Key.ENGINE_BEHAVIOR_NOTES, MAX_NOTES))
            .anyMatch(note -> note == RUNTIME_COMPILATION);
    return Optional.of(
        new CudnnEngine(from.numbers(engine, Key.ENGINE_INDEX, 1)[0], knobs, compiles));
  }

  /** Builds this engine's execution plan for a convolution. */
  LibraryCall prepare(Staged staged) {
    Descriptors descriptors = new Descriptors();
    long[] plan = new long[1];
    try {
      Cudnn.get().withHandle(handle -> plan[0] = plan(descriptors, staged, handle));
      long workspace = descriptors.numbers(plan[0], Key.PLAN_WORKSPACE, 1)[0];
      return new Call(descriptors, plan[0], staged.operands(workspace));
    } catch (RuntimeException e) {
      descriptors.close();
      throw e;
    }
  }

  private long plan(Descriptors descriptors, Staged staged, long handle) {
    long graph = CudnnGraph.describe(descriptors, staged, handle);
    long engine =
        descriptors
            .create(Kind.ENGINE)
            .set(Key.ENGINE_GRAPH, graph)
            .set(Key.ENGINE_INDEX, index)
            .finish();
    long[] choices =
        knobs.entrySet().stream()
            .mapToLong(
                knob ->
                    descriptors
                        .create(Kind.KNOB_CHOICE)
                        .set(Key.KNOB_TYPE, knob.getKey())
                        .set(Key.KNOB_VALUE, knob.getValue())
                        .finish())
            .toArray();
    Draft config = descriptors.create(Kind.ENGINE_CONFIG).set(Key.CONFIG_ENGINE, engine);
    if (choices.length > 0) {
      config.set(Key.CONFIG_KNOBS, choices);
    }
    long finished = config.finish();
    return descriptors
        .create(Kind.PLAN)
        .set(Key.PLAN_HANDLE, handle)
        .set(Key.PLAN_CONFIG, finished)
        .finish();
  }

  private record Call(Descriptors descriptors, long plan, List<View> operands)
      implements LibraryCall {
    @Override
    public void enqueue(long stream, long[] addresses) {
      int tensors = addresses.length - 1;
      Cudnn cudnn = Cudnn.get();
      try (Descriptors scratch = new Descriptors()) {
        long pack =
            scratch
                .create(Kind.VARIANT_PACK)
                .set(Key.PACK_POINTERS, Arrays.copyOf(addresses, tensors))
                .set(Key.PACK_IDS, LongStream.rangeClosed(1, tensors).toArray())
                .set(Key.PACK_WORKSPACE, addresses[tensors])
                .finish();
        cudnn.withHandle(
            handle -> {
              cudnn.call("cudnnSetStream", handle, stream);
              cudnn.call("cudnnBackendExecute", handle, plan, pack);
            });
      }
    }

    @Override
    public void close() {
      descriptors.close();
    }
  }

  @Override
  public String toString() {
    return "engine="
        + index
        + knobs.entrySet().stream()
            .map(knob -> " k" + knob.getKey() + "=" + knob.getValue())
            .collect(Collectors.joining())
        + (compiles ? " compiled" : "");
  }
}
