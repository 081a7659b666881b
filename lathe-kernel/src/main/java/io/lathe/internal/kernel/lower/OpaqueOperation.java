package io.lathe.internal.kernel.lower;

import java.util.List;

/**
 * A node that lowering does not cover, which no template matches and ONNX Runtime runs. Its views
 * only tell sizes; one whose shape is not known before the call is empty.
 *
 * @param attributes as text, to tell tasks apart
 * @param reason why it is not covered, such as "it has no kernel for this operator"
 */
public record OpaqueOperation(
    String operator, String attributes, String reason, List<View> operands, View output)
    implements Operation {

  @Override
  public List<Formula> reads() {
    return operands.stream().map(Formula::of).toList();
  }

  @Override
  public TaskKey key() {
    return new TaskKey("Opaque")
        .with("operator", operator)
        .with("attributes", attributes)
        .with("reason", reason)
        .with("operands", operands)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    return List.of();
  }

  @Override
  public Operation resized(Resizing to) {
    return to.coupled(this);
  }

  @Override
  public String outline() {
    return (operands.isEmpty() ? "" : Outline.sizes(operands.getFirst().shape()) + " -> ")
        + Outline.sizes(output.shape());
  }
}
