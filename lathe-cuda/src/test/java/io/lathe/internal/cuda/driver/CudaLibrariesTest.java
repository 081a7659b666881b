package io.lathe.internal.cuda.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.Discovery.Found;
import io.lathe.internal.machine.Finding;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which of several copies of a library is taken, with an H100 under a driver for CUDA 13. */
@Tag("gxx")
class CudaLibrariesTest {
  private static final String[] ALL = {"libnvrtc.so.13", "libcublasLt.so.13", "libcudnn.so.9"};

  @TempDir static Path temp;
  private static StandIn good;
  private static StandIn bad;

  @BeforeAll
  static void build() throws Exception {
    good = StandIn.build(temp);
    bad = StandIn.build(temp, "-DNEWEST_GPU=89", "-DCUBLAS_START=1", "-DCUDNN_START=1001");
  }

  private static Discovery in(Path... folders) {
    return new Discovery(List.of(() -> List.of(folders)));
  }

  private static CudaLibraries toolkit(Path... folders) {
    return new CudaLibraries(in(folders), 13000, Optional.of(good.gpu()));
  }

  @Test
  void aCopyThatDoesNotKnowTheGpuOrCannotStartIsPassedOver() throws Exception {
    Path later = good.install(ALL);
    CudaLibraries toolkit = toolkit(bad.install(ALL), later);
    assertThat(Stream.of(toolkit.nvrtc(), toolkit.cublasLt(), toolkit.cudnn()).map(Found::require))
        .allSatisfy(library -> assertThat(Path.of(library.file())).hasParent(later));
  }

  @Test
  void withNoCopyThatWorksEachIsNamedWithItsFaultAndTheRemedy() throws Exception {
    Path first = bad.install(ALL);
    Path second = bad.install(ALL);
    CudaLibraries toolkit = toolkit(first, second);
    assertThatThrownBy(toolkit.nvrtc()::require)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("" + first, "" + second, "not know sm_90", "nvidia-cuda-nvrtc");
    assertThatThrownBy(toolkit.cublasLt()::require)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("cannot start", "status 1", "nvidia-cublas");
    assertThatThrownBy(toolkit(first, good.install("libcublasLt.so.13")).cudnn()::require)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("cannot start", "status 1001", "nvidia-cudnn-cu13");
  }

  @Test
  void theSurveySaysWhatTheBackEndFinds() throws Exception {
    Path unfit = bad.install(ALL);
    assertThat(libraries(unfit))
        .hasSize(3)
        .allMatch(each -> each.value() != null && each.problem() != null);
    assertThat(libraries(unfit, good.install(ALL)))
        .hasSize(3)
        .allMatch(each -> each.problem() == null);
  }

  private static List<Finding> libraries(Path... folders) {
    return new NvidiaStack(_ -> Optional.of(good.load()), in(folders))
        .survey().stream().filter(each -> each.name().matches("NVRTC|cu.*")).toList();
  }

  @Test
  void aFullGpuIsNoFaultOfTheLibrary() throws Exception {
    CudaLibraries toolkit = toolkit(StandIn.build(temp, "-DCUBLAS_START=3").install(ALL));
    assertThatThrownBy(toolkit::cublasLt)
        .isInstanceOfSatisfying(CudaException.class, e -> assertThat(e.isOutOfMemory()).isTrue());
  }
}
