package io.lathe.internal.inspect;

import io.lathe.internal.graph.Node;
import io.lathe.internal.trace.NodeWork;
import java.util.regex.Pattern;

/** Kinds of operators, from the lightest to the heaviest. */
enum OperatorFamily {
  MOVEMENT,
  OTHER,
  NORM,
  PRODUCT;

  private static final Pattern PRODUCTS =
      Pattern.compile("Conv|Gemm|MatMul|Attention|Einsum|LSTM|GRU|RNN");
  private static final Pattern NORMS = Pattern.compile("Norm|Pool|Reduce|Softmax|ArgM|LRN");
  private static final Pattern INDEXING =
      Pattern.compile("Gather.*|Cast|Shape|Size|Range|ConstantOfShape");

  static OperatorFamily of(Node node) {
    String op = node.op();
    if (NodeWork.VIEWS.contains(op)
        || NodeWork.MOVES.contains(op)
        || INDEXING.matcher(op).matches()) {
      return MOVEMENT;
    }
    return PRODUCTS.matcher(op).find() ? PRODUCT : NORMS.matcher(op).find() ? NORM : OTHER;
  }
}
