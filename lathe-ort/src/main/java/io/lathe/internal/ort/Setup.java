package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.guard.Loops;
import io.lathe.model.Model;
import java.util.Set;

/** Fills in the options of a session. */
interface Setup {
  void applyTo(OrtSession.SessionOptions options) throws OrtException;

  /** Whether ONNX Runtime may change the graph. */
  default boolean optimizes() {
    return true;
  }

  /** Returns the model to load. On the CPU, ONNX Runtime itself reports a division by zero. */
  default Model guarded(Model model) {
    return DivisionGuard.apply(Loops.stoppable(model), Set.of(DivisionGuard.Fault.OVERFLOW));
  }

  /** Returns the setup for a changed copy of the model, which must not share what is cached. */
  default Setup forAnotherGraph() {
    return this;
  }
}
