package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;

/**
 * Settings for a session whose calls all keep to the {@link io.lathe.internal.util.TimeLimit}.
 * Other sessions' calls do so only if the model has a Loop, as it would disturb their timing.
 *
 * @param what names a call in an error
 */
record Stoppable(String what, Setup settings) implements Setup {
  @Override
  public void applyTo(OrtSession.SessionOptions options) throws OrtException {
    settings.applyTo(options);
  }

  @Override
  public boolean optimizes() {
    return settings.optimizes();
  }
}
