package io.lathe.internal.cuda;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.lathe.internal.cuda.driver.Once;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.CublasFamily;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.cuda.library.CudnnFamily;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Target;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.util.Background;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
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
  private static final int MAX_INDEX_BYTES = 4 << 20;
  private static final Target TARGET = new Target(80, 108, 160 << 10);
  private static final Once<Operation> REHEARSED = new Once<>(Preloader::rehearse);

  /** What takes long to start, by the words in a variant's id that call for it. */
  enum Need {
    CUDNN("\"cudnn "),
    CUBLAS("\"cublaslt "),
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
    Path index = plan.resolve("plan.json");
    if (Files.isRegularFile(index)) {
      try (InputStream in = Files.newInputStream(index)) {
        String text = new String(in.readNBytes(MAX_INDEX_BYTES), ISO_8859_1);
        EnumSet.allOf(Need.class).stream()
            .filter(need -> text.contains(need.sign))
            .forEach(needs::add);
      } catch (IOException _) {
        // Opening the plan reports it.
      }
    }
    return needs;
  }

  static Background start(Set<Need> needs) {
    Background work = new Background().start(Cudnn::get).start(REHEARSED::get);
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
    return work;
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
