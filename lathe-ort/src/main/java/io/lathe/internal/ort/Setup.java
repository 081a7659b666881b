package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;

/** Fills in the options of a session. */
interface Setup {
  void applyTo(OrtSession.SessionOptions options) throws OrtException;

  /** Whether ONNX Runtime may change the graph. */
  default boolean optimizes() {
    return true;
  }

  /** Returns the setup for a changed copy of the model, which must not share what is cached. */
  default Setup forAnotherGraph() {
    return this;
  }
}
