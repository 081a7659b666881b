package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import io.lathe.model.Model;

/** Settings for a file that is made for another program, and so holds the model and no more. */
record Unguarded(Setup settings) implements Setup {
  @Override
  public void applyTo(OrtSession.SessionOptions options) throws OrtException {
    settings.applyTo(options);
  }

  @Override
  public Model guarded(Model model) {
    return model;
  }
}
