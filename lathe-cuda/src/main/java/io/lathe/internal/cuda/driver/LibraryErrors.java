package io.lathe.internal.cuda.driver;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.CudaException.Kind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;

/** What the statuses of NVIDIA's libraries mean: above all, which say only "not this operation". */
public enum LibraryErrors {
  CUBLAS_LT {
    @Override
    Kind kind(int status) {
      return switch (status) {
        case /* ALLOC_FAILED */ 3 -> Kind.OUT_OF_MEMORY;
        case /* INVALID_VALUE */ 7, /* NOT_SUPPORTED */ 15 -> Kind.DECLINED;
        case /* ARCH_MISMATCH */ 8 -> Kind.MISMATCH;
        default -> Kind.FAILED;
      };
    }

    @Override
    String describe(NativeLibrary library, int status) {
      return library.text("cublasLtGetStatusName", status);
    }
  },

  CUDNN {
    @Override
    Kind kind(int status) {
      return switch (status) {
        case /* the driver, the runtime, the GPU, NVRTC */ 3005, 3006, 3007, 3008 -> Kind.MISMATCH;
        case /* of the host, of the device */ 4003, 4004 -> Kind.OUT_OF_MEMORY;
        // The 2000s are BAD_PARAM, as for padding that it does not take, the 3000s NOT_SUPPORTED.
        default -> status >= 2000 && status < 4000 ? Kind.DECLINED : Kind.FAILED;
      };
    }

    @Override
    String describe(NativeLibrary library, int status) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment detail = arena.allocate(512);
        library.call("cudnnGetLastErrorString", detail, detail.byteSize());
        return (library.text("cudnnGetErrorString", status) + " " + detail.getString(0)).strip();
      }
    }

    @Override
    public void check(NativeLibrary library, String function, int status) {
      if (CUDNN_PART_IS_BROKEN.contains(status)) {
        throw new UnavailableException(
            "cuDNN at %s cannot load one of its parts (%s). Install it again, and remove other copies from LD_LIBRARY_PATH."
                .formatted(library.file(), describe(library, status)));
      }
      super.check(library, function, status);
    }
  };

  /** SUBLIBRARY_VERSION_MISMATCH, SUBLIBRARY_LOADING_FAILED and SUBLIBRARY_UNAVAILABLE. */
  private static final Set<Integer> CUDNN_PART_IS_BROKEN = Set.of(1002, 1008, 3009);

  abstract Kind kind(int status);

  abstract String describe(NativeLibrary library, int status);

  /** Throws what a function's status stands for, unless that is success. */
  public void check(NativeLibrary library, String function, int status) {
    if (status != 0) {
      throw new CudaException(function + " failed: " + describe(library, status), kind(status));
    }
  }
}
