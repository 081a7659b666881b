package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.FunctionProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The operators that a model defines for itself, in terms of others. */
public final class LocalFunctions {
  private LocalFunctions() {}

  /** Returns the domain, a dot and the name of each. */
  public static Set<String> names(OnnxModel model) {
    return of(model).stream()
        .map(function -> function.getDomain() + "." + function.getName())
        .collect(Collectors.toSet());
  }

  /** Returns the operators that their bodies use, in subgraphs too. */
  public static Set<String> operators(OnnxModel model) {
    return of(model).stream()
        .flatMap(function -> function.getNodeList().stream())
        .flatMap(LocalFunctions::operators)
        .collect(Collectors.toSet());
  }

  /** Returns the model with the body of a function in the place of each call. */
  public static OnnxModel inline(OnnxModel model) {
    return inline(model, _ -> false);
  }

  /** Does the same, but keeps some calls. */
  public static OnnxModel inline(OnnxModel model, Predicate<Node> kept) {
    return new Inliner(model, of(model), kept).result();
  }

  private static Stream<String> operators(NodeProto node) {
    return Stream.concat(
        Stream.of(node.getOpType()),
        node.getAttributeList().stream()
            .flatMap(attribute -> attribute.getG().getNodeList().stream())
            .flatMap(LocalFunctions::operators));
  }

  private static List<FunctionProto> of(OnnxModel model) {
    return model.rest().parse(ModelProto.parser()).getFunctionsList();
  }
}
