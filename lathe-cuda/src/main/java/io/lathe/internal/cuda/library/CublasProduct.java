package io.lathe.internal.cuda.library;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.library.StandardEpilogue.Activation;
import io.lathe.internal.cuda.library.StandardEpilogue.Plain;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Size;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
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

  /** The filter, the input, the residual and the output. */
  private final List<View> views;

  /** The width, the rows and the pitch of each. */
  private final List<List<Size>> extents;

  /** The matrices at the sizes of one call. */
  private final class Matrices implements AutoCloseable {
    final long filter;
    final long input;
    final long residual;
    final long output;

    Matrices(ToLongFunction<Size> sizes) {
      this.filter = matrix(0, sizes);
      this.input = matrix(1, sizes);
      this.residual = matrix(2, sizes);
      this.output = matrix(3, sizes);
    }

    @Override
    public void close() {
      for (long layout : new long[] {filter, input, residual, output}) {
        library.call("cublasLtMatrixLayoutDestroy", layout);
      }
    }
  }

  CublasProduct(Staged staged) {
    this.staged = staged;
    View residual = staged.epilogue.residual().orElse(staged.output);
    this.views = List.of(staged.filter, staged.input, residual, staged.output);
    this.extents =
        views.stream()
            .map(v -> List.of(v.dims().dim(-1), v.dims().rows(), v.rowPitch().orElseThrow()))
            .toList();
    int compute = staged.conv.storage() == ElementType.TF32 ? COMPUTE_TF32 : COMPUTE_32F;
    this.description =
        library.create("cublasLtMatmulDescCreate", compute, TypeCodes.FLOAT.cublas());
    int activation = ACTIVATIONS.getOrDefault(staged.epilogue.activation(), 0);
    int epilogue = activation | (staged.epilogue.bias().isPresent() ? EPILOGUE_BIAS : 0);
    describe(DESC_TRANSA, TRANSPOSE, Integer.BYTES);
    describe(DESC_EPILOGUE, epilogue == 0 ? EPILOGUE_DEFAULT : epilogue, Integer.BYTES);
  }

  /** Returns the algorithms that the library proposes for some sizes, in its order. */
  List<MemorySegment> algorithms(ToLongFunction<Size> sizes) {
    long preference = library.create("cublasLtMatmulPreferenceCreate");
    try (Arena arena = Arena.ofConfined();
        Matrices matrices = new Matrices(sizes)) {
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
          matrices.filter,
          matrices.input,
          matrices.residual,
          matrices.output,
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

  static long workspaceBytes(MemorySegment algorithm) {
    return algorithm.get(JAVA_LONG, RESULT_WORKSPACE);
  }

  /** Returns the call that uses one of the {@link #algorithms}. It takes over closing. */
  LibraryCall call(MemorySegment algorithm) {
    List<View> operands = staged.operands(workspaceBytes(algorithm));
    return new LibraryCall() {
      @Override
      public List<View> operands() {
        return operands;
      }

      @Override
      public void enqueue(long stream, long[] at) {
        multiply(algorithm, stream, at, Size::value);
      }

      @Override
      public List<Size> sizes() {
        return extents.stream().flatMap(List::stream).toList();
      }

      // An algorithm may not take other sizes than it was proposed for. The library then picks.
      @Override
      public void enqueue(long stream, long[] at, ToLongFunction<Size> sizes) {
        try {
          multiply(algorithm, stream, at, sizes);
        } catch (CudaException e) {
          if (!e.isDeclined()) {
            throw e;
          }
          multiply(MemorySegment.NULL, stream, at, sizes);
        }
      }

      @Override
      public void close() {
        CublasProduct.this.close();
      }
    };
  }

  /** Calls take turns, as the description holds the address of the bias. */
  private synchronized void multiply(
      MemorySegment algorithm, long stream, long[] at, ToLongFunction<Size> sizes) {
    boolean adds = staged.epilogue.residual().isPresent();
    if (staged.epilogue.bias().isPresent()) {
      describe(DESC_BIAS_POINTER, at[3], Long.BYTES);
    }
    try (Arena arena = Arena.ofConfined();
        Matrices matrices = new Matrices(sizes)) {
      library.call(
          "cublasLtMatmul",
          library.handle(),
          description,
          arena.allocateFrom(JAVA_FLOAT, 1f),
          at[1],
          matrices.filter,
          at[0],
          matrices.input,
          arena.allocateFrom(JAVA_FLOAT, adds ? 1f : 0f),
          at[adds ? at.length - 2 : 2],
          matrices.residual,
          at[2],
          matrices.output,
          algorithm,
          at[at.length - 1],
          algorithm.equals(MemorySegment.NULL) ? 0 : workspaceBytes(algorithm),
          stream);
    }
  }

  private long matrix(int which, ToLongFunction<Size> sizes) {
    List<Size> extent = extents.get(which);
    return library.create(
        "cublasLtMatrixLayoutCreate",
        TypeCodes.of(views.get(which).type()).cublas(),
        sizes.applyAsLong(extent.get(0)),
        sizes.applyAsLong(extent.get(1)),
        sizes.applyAsLong(extent.get(2)));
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
    library.call("cublasLtMatmulDescDestroy", description);
  }
}
