package io.lathe.internal.cuda;

import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.model.Signature;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;

/** The base of tests that need a GPU and NVIDIA's libraries. */
@Tag("gpu")
public abstract class OnGpu {
  @BeforeEach
  void needsAGpu() {
    assumeAGpu();
  }

  static void assumeAGpu() {
    try {
      new CudaProvider.Tuned().checkAvailable();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
  }

  static void assumeNvrtc() {
    try {
      Nvrtc.get();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
  }

  protected static CudaPlan plan(ModelCase test, Style style, Map<String, String> choices) {
    return plan(Backend.of(style, Map.of()), test, choices);
  }

  static CudaPlan plan(Backend backend, ModelCase test, Map<String, String> choices) {
    return new CudaPlan(
        backend,
        Signature.of(test.model().graph()),
        shapes -> test.lower(backend.catalog().style(), shapes),
        choices);
  }
}
