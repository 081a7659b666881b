package io.lathe.internal.decompose;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.size.Size;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** The losses of classification. */
final class LossBodies {
  private LossBodies() {}

  static void enter(Bodies.Table table) {
    table.single("NegativeLogLikelihoodLoss", b -> loss(b, b.real(0)));
    table.put(
        "SoftmaxCrossEntropyLoss",
        b -> {
          BodyValue logarithms = b.real(0).softmax("LogSoftmax", 1);
          b.give(0, loss(b, logarithms));
          b.give(1, logarithms);
        });
  }

  private static BodyValue loss(Body b, BodyValue logarithms) {
    BodyValue given = b.index(1).ofRank(logarithms.rank() - 1);
    Optional<BodyValue> ignored =
        b.node
            .attribute("ignore_index", Attribute.Int.class)
            .map(label -> given.equalTo(b.size(Size.of(label.value()))));
    UnaryOperator<BodyValue> counted = x -> ignored.map(where -> x.filled(where, 0)).orElse(x);
    BodyValue labels = counted.apply(given);
    BodyValue weights =
        counted.apply(b.has(2) ? b.real(2).gather(0, labels) : b.scalar(1).expand(labels.dims()));
    BodyValue picked = counted.apply(logarithms.pick(1, labels.unsqueeze(1)).squeeze(1));
    BodyValue losses = picked.apply("Neg").times(weights);
    long[] all = labels.axesFrom(0);
    return switch (b.node.textAttribute("reduction", "mean")) {
      case "none" -> losses;
      case "sum" -> losses.sum(all).reshape();
      case "mean" -> losses.sum(all).over(weights.sum(all)).reshape();
      default -> throw new Body.Unfit();
    };
  }
}
