package io.lathe.internal.cuda.library;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.internal.cuda.library.StandardEpilogue.Activation;
import io.lathe.internal.cuda.library.StandardEpilogue.Plain;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.View;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * One product, described to cuBLASLt. The library is column-major, so it computes the transpose:
 * {@code outputᵀ = filter · inputᵀ}, which also puts the bias along the axis where it wants it.
 */
final class CublasProduct implements AutoCloseable {
  /**
   * The activations that it can apply, as bits of cublasLtEpilogue_t. Its GELU is the tanh form.
   */
  static final Map<Activation, Integer> ACTIVATIONS =
      Map.of(Plain.IDENTITY, 0, Plain.RELU, 2, Plain.GELU_TANH, 32);

  private static final int COMPUTE_32F = 68;
  private static final int COMPUTE_TF32 = 77;
  private static final int TRANSPOSE = 1;
  private static final int DESC_TRANSA = 3;
  private static final int DESC_EPILOGUE = 7;
  private static final int DESC_BIAS_POINTER = 8;
  private static final int EPILOGUE_DEFAULT = 1;

  private static final int EPILOGUE_BIAS = 4;
  private static final int PREF_MAX_WORKSPACE = 1;
  private static final int PREF_REDUCTION_SCHEMES = 3;
  private static final List<Integer> PREF_ALIGNMENTS = List.of(5, 6, 7, 8);
  private static final int REDUCE_IN_COMPUTE_TYPE = 2;

  /** A cublasLtMatmulHeuristicResult_t: the algorithm in 64 bytes, then its workspace size. */
  private static final long RESULT_BYTES = 96;

  private static final long RESULT_WORKSPACE = 64;
  private static final int MAX_ALGORITHMS = 8;
  private static final long MAX_WORKSPACE = 8 << 20;

  private final CublasLt library = CublasLt.get();
  private final Staged staged;
  private final long description;
  private final long filter;
  private final long input;
  private final long residual;
  private final long output;

  CublasProduct(Staged staged) {
    this.staged = staged;
    int compute = staged.conv.storage() == ElementType.TF32 ? COMPUTE_TF32 : COMPUTE_32F;
    this.description =
        library.create("cublasLtMatmulDescCreate", compute, TypeCodes.FLOAT.cublas());
    this.filter = matrix(staged.filter);
    this.input = matrix(staged.input);
    this.residual = matrix(staged.epilogue.residual().orElse(staged.output));
    this.output = matrix(staged.output);
    int activation = ACTIVATIONS.getOrDefault(staged.epilogue.activation(), 0);
    int epilogue = activation | (staged.epilogue.bias().isPresent() ? EPILOGUE_BIAS : 0);
    describe(DESC_TRANSA, TRANSPOSE, Integer.BYTES);
    describe(DESC_EPILOGUE, epilogue == 0 ? EPILOGUE_DEFAULT : epilogue, Integer.BYTES);
  }

  /** Returns the algorithms that the library proposes, in its order. */
  List<MemorySegment> algorithms() {
    long preference = library.create("cublasLtMatmulPreferenceCreate");
    try (Arena arena = Arena.ofConfined()) {
      String setter = "cublasLtMatmulPreferenceSetAttribute";
      set(setter, preference, PREF_MAX_WORKSPACE, MAX_WORKSPACE, Long.BYTES);
      set(setter, preference, PREF_REDUCTION_SCHEMES, REDUCE_IN_COMPUTE_TYPE, Integer.BYTES);
      PREF_ALIGNMENTS.forEach(
          key -> set(setter, preference, key, View.VECTOR_BYTES, Integer.BYTES));
      MemorySegment results = Arena.ofAuto().allocate(RESULT_BYTES * MAX_ALGORITHMS, Long.BYTES);
      MemorySegment count = arena.allocate(JAVA_INT);
      library.call(
          "cublasLtMatmulAlgoGetHeuristic",
          library.handle(),
          description,
          filter,
          input,
          residual,
          output,
          preference,
          MAX_ALGORITHMS,
          results,
          count);
      return IntStream.range(0, count.get(JAVA_INT, 0))
          .mapToObj(i -> results.asSlice(i * RESULT_BYTES, RESULT_BYTES))
          .toList();
    } finally {
      library.call("cublasLtMatmulPreferenceDestroy", preference);
    }
  }

  /** Returns the call that uses one of the {@link #algorithms}. It takes over closing. */
  LibraryCall call(MemorySegment algorithm) {
    long workspaceBytes = algorithm.get(JAVA_LONG, RESULT_WORKSPACE);
    List<View> operands = staged.operands(workspaceBytes);
    boolean adds = staged.epilogue.residual().isPresent();
    return new LibraryCall() {
      @Override
      public List<View> operands() {
        return operands;
      }

      @Override
      public void enqueue(long stream, long[] at) {
        if (staged.epilogue.bias().isPresent()) {
          describe(DESC_BIAS_POINTER, at[3], Long.BYTES);
        }
        try (Arena arena = Arena.ofConfined()) {
          MemorySegment alpha = arena.allocateFrom(JAVA_FLOAT, 1f);
          MemorySegment beta = arena.allocateFrom(JAVA_FLOAT, adds ? 1f : 0f);
          library.call(
              "cublasLtMatmul",
              library.handle(),
              description,
              alpha,
              at[1],
              filter,
              at[0],
              input,
              beta,
              at[adds ? at.length - 2 : 2],
              residual,
              at[2],
              output,
              algorithm,
              at[at.length - 1],
              workspaceBytes,
              stream);
        }
      }

      @Override
      public void close() {
        CublasProduct.this.close();
      }
    };
  }

  private long matrix(View view) {
    long width = view.shape().dim(-1);
    return library.create(
        "cublasLtMatrixLayoutCreate",
        TypeCodes.of(view.type()).cublas(),
        width,
        view.shape().size() / width,
        view.rowPitch().orElseThrow());
  }

  private void describe(int key, long value, int bytes) {
    set("cublasLtMatmulDescSetAttribute", description, key, value, bytes);
  }

  private void set(String setter, long owner, int key, long value, int bytes) {
    try (Arena arena = Arena.ofConfined()) {
      library.call(setter, owner, key, arena.allocateFrom(JAVA_LONG, value), bytes);
    }
  }

  @Override
  public void close() {
    for (long layout : new long[] {filter, input, residual, output}) {
      library.call("cublasLtMatrixLayoutDestroy", layout);
    }
    library.call("cublasLtMatmulDescDestroy", description);
  }
}
