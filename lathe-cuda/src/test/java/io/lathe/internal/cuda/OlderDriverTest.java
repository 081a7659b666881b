package io.lathe.internal.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.Discovery;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.driver.StandIn;
import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.library.Cudnn;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The back end itself over stand-ins: a driver for CUDA 12, with libraries for CUDA 13 ahead of its
 * own. A process takes its libraries once, so the checks run in another.
 */
@Tag("gxx")
class OlderDriverTest {
  private static final int CUDNN_NOT_SUPPORTED = 3002;
  private static final int CUBLAS_NOT_SUPPORTED = 15;

  @Test
  void theLibrariesThatFitAreTakenAndTheirErrorsAreNotHidden(@TempDir Path temp) throws Exception {
    Stream<Path> folders =
        Stream.of(
            StandIn.build(temp).install("libnvrtc.so.13", "libcublasLt.so.13"),
            StandIn.cudnnInParts(temp, "-DTOOLKIT=13"),
            StandIn.build(temp, "-DCUDA=12040", "-DTOOLKIT=12")
                .install("libcuda.so.1", "libnvrtc.so.12", "libcublasLt.so.12"),
            StandIn.cudnnInParts(temp, "-DTOOLKIT=12"));
    ProcessBuilder java =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            OlderDriverTest.class.getName());
    java.environment()
        .put(
            "LD_LIBRARY_PATH",
            folders.map(Path::toString).collect(Collectors.joining(File.pathSeparator)));
    Process process = java.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }

  static void main(String[] none) {
    new CudaProvider.Tuned().checkAvailable();
    assertThat(Nvrtc.get().version()).isEqualTo("12.1");
    assertThat(Cudnn.get().version()).isEqualTo("9.14.2");
    assertThat(
            Discovery.system()
                .load("cuDNN", List.of("libcudnn_graph.so.9"), "")
                .call("cudnnGetCudartVersion"))
        .isEqualTo(12000);

    Net n = new Net(1);
    Operation conv =
        n.build("conv", n.conv(n.input(1, 128, 32, 32), 128, 1)).lower(Style.HALF).steps().stream()
            .map(Step::operation)
            .filter(Contraction.class::isInstance)
            .findFirst()
            .orElseThrow();
    for (int declined : new int[] {2000, CUDNN_NOT_SUPPORTED}) {
      assertThat(preferred(conv, Style.HALF, CUBLAS_NOT_SUPPORTED, declined))
          .startsWith("direct_conv");
    }
    for (int error : new int[] {1001, 3005, 3007, 4000, 4004, 5003}) {
      assertThatThrownBy(() -> preferred(conv, Style.HALF, CUBLAS_NOT_SUPPORTED, error))
          .isInstanceOf(CudaException.class)
          .hasMessageContaining("cudnnBackendFinalize failed: status " + error);
    }
    assertThatThrownBy(() -> preferred(conv, Style.HALF, CUBLAS_NOT_SUPPORTED, 1008))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("cannot load one of its parts", "Install it again");
    for (int error : new int[] {1, 3, 8, 14}) {
      assertThatThrownBy(() -> preferred(conv, Style.HALF, error, CUDNN_NOT_SUPPORTED))
          .hasMessageContaining("cublasLtMatmulAlgoGetHeuristic failed: status " + error);
    }
    assertThatThrownBy(
            () -> preferred(conv, Style.FUSED, CUBLAS_NOT_SUPPORTED, CUDNN_NOT_SUPPORTED))
        .hasMessage("no tensor cores");
  }

  /** Returns the untuned variant where the libraries answer so, and only plain kernels compile. */
  private static String preferred(Operation conv, Style style, int cublas, int cudnn) {
    Map.of("libcublasLt.so.12", cublas, "libcudnn_graph.so.9", cudnn)
        .forEach(
            (file, status) ->
                Discovery.system().load(file, List.of(file), "").call("answerWith", status));
    MachineCode code =
        new MachineCode(
            OwnKernels.H100,
            Map.of(),
            source -> {
              if (source.contains("mma<")) {
                throw new CudaException("no tensor cores");
              }
              return new byte[1];
            });
    Catalog catalog = CudaFamilies.catalog(style, new Target(80, 1, 16 << 10), code, List.of());
    return Implementation.preferred(conv, catalog, new Modules(Gpu.get(), code)).id();
  }
}
