package io.lathe.internal.cuda;

import io.lathe.internal.cuda.driver.Once;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.CublasFamily;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.cuda.library.CudnnFamily;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.lower.WeightPacker;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.util.Background;
import io.lathe.internal.util.JsonStrings;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Does side by side what a fresh process would do in turn on its way to a first program: it starts
 * the driver and the libraries, and takes a tiny model from graph to kernel source, which loads the
 * classes and templates. Nothing is compiled or launched.
 */
final class Preloader {
  private static final int PACKING_ROUNDS = 24;
  private static final Target TARGET = new Target(80, 108, 160 << 10);
  private static final Once<Operation> REHEARSED = new Once<>(Preloader::rehearse);

  /** What takes long to start, by the words in a variant's id that call for it. */
  enum Need {
    CUDNN("cudnn "),
    CUBLAS("cublaslt "),
    /** It evaluates the masks and positions that transformers compute from their shapes. */
    ONNX_RUNTIME("attention");

    private final String sign;

    Need(String sign) {
      this.sign = sign;
    }
  }

  private Preloader() {}

  /** Guesses from a saved plan's choices. A wrong guess costs only time. */
  static Set<Need> needs(Path plan) {
    Set<Need> needs = EnumSet.noneOf(Need.class);
    try {
      for (var field : JsonStrings.read(plan.resolve("plan.json")).entrySet()) {
        for (Need need : Need.values()) {
          if (field.getKey().contains("/choices/") && field.getValue().contains(need.sign)) {
            needs.add(need);
          }
        }
      }
    } catch (IOException _) {
      // Opening the plan reports it.
    }
    return needs;
  }

  static void start(Background work, Set<Need> needs) {
    work.start(Cudnn::get).start(REHEARSED::get).start(Preloader::rehearsePacking);
    if (needs.contains(Need.ONNX_RUNTIME)) {
      work.start(Fallback::version);
    }
    if (needs.contains(Need.CUBLAS) || needs.contains(Need.CUDNN)) {
      // In turn, as cuDNN loads its parts most safely alone, and itself uses cuBLASLt.
      work.start(
          () -> {
            if (needs.contains(Need.CUBLAS)) {
              consult(new CublasFamily());
            }
            if (needs.contains(Need.CUDNN)) {
              consult(new CudnnFamily((_, compile) -> compile.get(), true));
            }
          });
    }
  }

  /**
   * Has the JIT compile the packing of weights. Until it has, all the threads that pack contend for
   * the same counters of its profile.
   */
  static void rehearsePacking() {
    Tensor source = Tensor.zeros(DataType.FLOAT32, Shape.of(256, 32, 3, 3));
    Layout filter = Layout.rowMajor(source.shape());
    Layout matrix = Layout.rowMajor(Shape.of(256, 288));
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment room = arena.allocate(source.data().byteSize());
      for (int round = 0; round < PACKING_ROUNDS; round++) {
        for (Layout order : List.of(filter.permute(0, 2, 3, 1), matrix.permute(1, 0), matrix)) {
          for (ElementType type : List.of(ElementType.F16, ElementType.F32)) {
            Buffer.Weight weight = new Buffer.Weight(source, 0, order, type);
            long count = type == ElementType.F16 ? weight.count() - round : round;
            WeightPacker.pack(
                weight, weight.count() - count, room.asSlice(0, count * type.bytes()));
          }
        }
      }
    }
  }

  /** A library loads its heuristics and kernels when it is first asked for proposals. */
  private static void consult(Family library) {
    var _ = library.variants(REHEARSED.get(), TARGET);
  }

  /** Returns the tiny model's one operation. */
  static Operation rehearse() {
    GraphBuilder graph = new GraphBuilder(17);
    Tensor filter = Tensor.zeros(DataType.FLOAT32, Shape.of(64, 64, 1, 1));
    String x = graph.input("x", 1, 64, 16, 16);
    String y = graph.op("Relu", graph.op("Conv", x, graph.constant(filter)));
    Frontend frontend = new Frontend(Style.FUSED, false);
    Task task = Task.of(List.of(frontend.lower(graph.build(y), Map.of()))).getFirst();
    var _ = Families.IMPLICIT_GEMM.variants(task.operation(), TARGET).getFirst().launches().get();
    return task.operation();
  }
}
