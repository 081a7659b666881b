package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.ModelProto;
import com.google.protobuf.InvalidProtocolBufferException;
import io.lathe.internal.graph.OnnxModel;
import java.util.Set;
import java.util.stream.Collectors;

/** The operators that a model defines for itself, in terms of others. */
public final class LocalFunctions {
  private LocalFunctions() {}

  /** Returns the domain, a dot and the name of each. */
  public static Set<String> names(OnnxModel model) {
    try {
      return ModelProto.parseFrom(model.rest().bytes()).getFunctionsList().stream()
          .map(function -> function.getDomain() + "." + function.getName())
          .collect(Collectors.toSet());
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException(e);
    }
  }
}
