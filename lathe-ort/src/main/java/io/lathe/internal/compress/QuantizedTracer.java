package io.lathe.internal.compress;

import io.lathe.internal.ort.OrtTracer;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.Tracer;
import io.lathe.plan.Provider;
import java.nio.file.Path;

/** Records a quantized plan, which is saved as any other of ONNX Runtime's. */
public final class QuantizedTracer implements Tracer {
  @Override
  public boolean traces(Provider provider) {
    return provider instanceof QuantizedProvider;
  }

  @Override
  public Recording record(Provider provider, Path folder, boolean trusted, Request request) {
    return new OrtTracer().record(provider, folder, trusted, request);
  }
}
