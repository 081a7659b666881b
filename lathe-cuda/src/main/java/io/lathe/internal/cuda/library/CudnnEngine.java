package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.library.Descriptors.Draft;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** One of cuDNN's engines with its knobs set. */
record CudnnEngine(long index, SortedMap<Long, Long> knobs, Origin origin) {
  enum Origin {
    /** A tuned kernel that only has to be loaded. */
    PRECOMPILED,
    /** A kernel that cuDNN generates, which can take NVRTC several seconds. */
    COMPILED,
    /** A kernel that is there to cover every case, and may be a hundred times slower. */
    FALLBACK
  }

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

  private static final int MAX_REMEMBERED = 1024;

  /** cuDNN answers one thread at a time, and a network asks the same for many of its layers. */
  private static final Map<String, List<CudnnEngine>> PROPOSED = new ConcurrentHashMap<>();

  /** Returns the engines that cuDNN proposes and whose arithmetic we accept, in its order. */
  static List<CudnnEngine> propose(Staged staged) {
    if (PROPOSED.size() > MAX_REMEMBERED) {
      PROPOSED.clear();
    }
    Contraction conv = staged.conv;
    // All that CudnnGraph reads. A view's text says how it lies, and not in which buffer.
    List<Object> graph =
        List.of(
            conv.geometry(),
            conv.groups(),
            conv.storage(),
            staged.planar,
            staged.operands(),
            staged.epilogue);
    return PROPOSED.computeIfAbsent(graph.toString(), _ -> ask(staged));
  }

  private static List<CudnnEngine> ask(Staged staged) {
    try (Descriptors descriptors = new Descriptors()) {
      return Cudnn.get()
          .withHandle(
              handle ->
                  propose(
                      descriptors, CudnnGraph.describe(descriptors, staged, handle), staged.conv));
    }
  }

  private static List<CudnnEngine> propose(Descriptors descriptors, long graph, Contraction conv) {
    List<CudnnEngine> engines = new ArrayList<>();
    for (int mode : new int[] {HEURISTICS_A, HEURISTICS_FALLBACK}) {
      long heuristics =
          descriptors
              .create(Descriptors.Kind.HEURISTICS)
              .set(CudnnField.HEURISTICS_GRAPH, graph)
              .set(CudnnField.HEURISTICS_MODE, mode)
              .finish();
      for (long config :
          descriptors.children(
              heuristics,
              CudnnField.HEURISTICS_RESULTS,
              Descriptors.Kind.ENGINE_CONFIG,
              MAX_PROPOSALS)) {
        read(descriptors, config, conv.storage(), mode == HEURISTICS_FALLBACK)
            .ifPresent(engines::add);
      }
    }
    return engines.stream().distinct().toList();
  }

  private static Optional<CudnnEngine> read(
      Descriptors from, long config, ElementType type, boolean fallback) {
    long engine = from.children(config, CudnnField.CONFIG_ENGINE, Descriptors.Kind.ENGINE, 1)[0];
    if (Arrays.stream(from.numbers(engine, CudnnField.ENGINE_NUMERICAL_NOTES, MAX_NOTES))
        .anyMatch(
            note -> NEVER.contains(note) || (note == TENSOR_CORE && type == ElementType.F32))) {
      return Optional.empty();
    }
    SortedMap<Long, Long> knobs = new TreeMap<>();
    for (long knob :
        from.children(config, CudnnField.CONFIG_KNOBS, Descriptors.Kind.KNOB_CHOICE, MAX_KNOBS)) {
      knobs.put(
          from.numbers(knob, CudnnField.KNOB_TYPE, 1)[0],
          from.numbers(knob, CudnnField.KNOB_VALUE, 1)[0]);
    }
    boolean compiles =
        Arrays.stream(from.numbers(engine, CudnnField.ENGINE_BEHAVIOR_NOTES, MAX_NOTES))
            .anyMatch(note -> note == RUNTIME_COMPILATION);
    long index = from.numbers(engine, CudnnField.ENGINE_INDEX, 1)[0];
    // Engine 0 is a plain loop, which even the first mode proposes when it has nothing better.
    Origin ready = fallback || index == 0 ? Origin.FALLBACK : Origin.PRECOMPILED;
    return Optional.of(new CudnnEngine(index, knobs, compiles ? Origin.COMPILED : ready));
  }

  /** Returns the finished configuration of this engine for an operation graph. */
  long configure(Descriptors descriptors, long graph) {
    long engine =
        descriptors
            .create(Descriptors.Kind.ENGINE)
            .set(CudnnField.ENGINE_GRAPH, graph)
            .set(CudnnField.ENGINE_INDEX, index)
            .finish();
    long[] choices =
        knobs.entrySet().stream()
            .mapToLong(
                knob ->
                    descriptors
                        .create(Descriptors.Kind.KNOB_CHOICE)
                        .set(CudnnField.KNOB_TYPE, knob.getKey())
                        .set(CudnnField.KNOB_VALUE, knob.getValue())
                        .finish())
            .toArray();
    Draft config =
        descriptors.create(Descriptors.Kind.ENGINE_CONFIG).set(CudnnField.CONFIG_ENGINE, engine);
    if (choices.length > 0) {
      config.set(CudnnField.CONFIG_KNOBS, choices);
    }
    return config.finish();
  }

  @Override
  public String toString() {
    return "engine="
        + index
        + knobs.entrySet().stream()
            .map(knob -> " k" + knob.getKey() + "=" + knob.getValue())
            .collect(Collectors.joining())
        + (origin == Origin.PRECOMPILED ? "" : " " + origin.name().toLowerCase(Locale.ROOT));
  }
}
