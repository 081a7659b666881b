package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;

/** The options of one call, through which another thread can end it before its next node. */
final class Terminator implements AutoCloseable {
  private final OrtSession.RunOptions options;
  private final long handle;
  private boolean closed;

  Terminator() {
    try {
      options = new OrtSession.RunOptions();
    } catch (OrtException e) {
      throw Ort.failure("ONNX Runtime cannot prepare a call", e);
    }
    handle = Ort.handle(options);
  }

  /** Returns the {@code OrtRunOptions*}. */
  long handle() {
    return handle;
  }

  synchronized void terminate() {
    try {
      if (!closed) {
        options.setTerminate(true);
      }
    } catch (OrtException e) {
      throw Ort.failure("ONNX Runtime cannot stop a call", e);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    options.close();
  }
}
