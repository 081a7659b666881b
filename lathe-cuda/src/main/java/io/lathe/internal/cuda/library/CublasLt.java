package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaLibraries;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.LibraryErrors;
import io.lathe.internal.cuda.driver.NativeLibrary;
import io.lathe.internal.cuda.driver.Once;

/** The cuBLASLt library, with the one handle that all threads may share. */
public final class CublasLt {
  private static final Once<CublasLt> INSTANCE = new Once<>(CublasLt::new);

  private final Gpu gpu = Gpu.get();
  private final NativeLibrary library;
  private final Once<Long> handle = new Once<>(() -> create("cublasLtCreate"));

  private CublasLt() {
    this.library = CudaLibraries.of(gpu).cublasLt().require();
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
    return CudaLibraries.dotted(library.call("cublasLtGetVersion"));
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
    LibraryErrors.CUBLAS_LT.check(library, function, status);
  }
}
