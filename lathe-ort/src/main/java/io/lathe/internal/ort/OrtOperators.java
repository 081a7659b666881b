package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Settings, with operators in native code. The sessions that use them must be closed first. */
final class OrtOperators implements Setup, AutoCloseable {
  private final Setup settings;

  /** Each is an {@code OrtCustomOp}, and keeps its library loaded. */
  private final List<MemorySegment> operators;

  private long domain;

  OrtOperators(Setup settings, List<MemorySegment> operators) {
    this.settings = settings;
    this.operators = operators;
  }

  @Override
  public synchronized void applyTo(OrtSession.SessionOptions options) throws OrtException {
    settings.applyTo(options);
    if (domain == 0) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment result = arena.allocate(JAVA_LONG);
        OrtApi.CREATE_DOMAIN.call(arena.allocateFrom(Runner.KERNELS).address(), result.address());
        domain = result.get(JAVA_LONG, 0);
      }
      for (MemorySegment operator : operators) {
        OrtApi.ADD_OPERATOR.call(domain, operator.address());
      }
    }
    OrtApi.ADD_DOMAIN.call(Ort.handle(options), domain);
  }

  @Override
  public synchronized void close() {
    try {
      if (domain != 0) {
        OrtApi.RELEASE_DOMAIN.invoke(domain);
        domain = 0;
      }
    } finally {
      java.lang.ref.Reference.reachabilityFence(operators);
    }
  }
}
