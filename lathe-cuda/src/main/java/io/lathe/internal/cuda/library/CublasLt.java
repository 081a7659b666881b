package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.Discovery;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.NativeLibrary;
import io.lathe.internal.cuda.driver.Once;
import java.util.List;

/** The cuBLASLt library, with the one handle that all threads may share. */
public final class CublasLt {
  private static final Once<CublasLt> INSTANCE = new Once<>(CublasLt::new);

  private final Gpu gpu = Gpu.get();
  private final NativeLibrary library;
  private final Once<Long> handle = new Once<>(() -> create("cublasLtCreate"));

  private CublasLt() {
    List<Integer> versions = gpu.cudaVersions();
    String wheel = versions.contains(13) ? "'nvidia-cublas==13.*'" : "nvidia-cublas-cu12";
    this.library =
        Discovery.system()
            .load(
                "cuBLASLt",
                versions.stream().map(major -> "libcublasLt.so." + major).toList(),
                "Install the CUDA toolkit, or run: pip install " + wheel);
  }

  /**
   * Returns the library.
   *
   * @throws io.lathe.error.UnavailableException naming it and the remedy
   */
  public static CublasLt get() {
    return INSTANCE.get();
  }

  public String version() {
    long version = library.call("cublasLtGetVersion");
    return version / 10000 + "." + version / 100 % 100 + "." + version % 100;
  }

  long handle() {
    return handle.get();
  }

  void call(String function, Object... arguments) {
    gpu.activate();
    check(function, library.status(function, arguments));
  }

  long create(String function, Object... arguments) {
    gpu.activate();
    return library.result(function, status -> check(function, status), arguments);
  }

  private void check(String function, int status) {
    if (status != 0) {
      throw new CudaException(
          function + " failed: " + library.text("cublasLtGetStatusName", status));
    }
  }
}
