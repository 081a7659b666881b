package io.lathe.model;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.util.Internal;

/** An ONNX model. Immutable. */
public final class Model {
  private final OnnxModel onnx;

  private Model(OnnxModel onnx) {
    this.onnx = onnx;
  }

  @Internal
  public static Model of(OnnxModel onnx) {
    return new Model(onnx);
  }

  public Signature signature() {
    return Signature.of(onnx.graph());
  }

  @Internal
  public OnnxModel onnx() {
    return onnx;
  }
}
