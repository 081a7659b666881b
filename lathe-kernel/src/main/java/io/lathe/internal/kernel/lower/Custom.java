package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.stream.Stream;

/**
 * An operator that a user's template defines. Lathe knows its shapes, but not what it computes. Its
 * views keep the model's own axes.
 *
 * @param operator its domain, a dot and its name
 * @param operands by the names that the definition gives them
 * @param sizes the operands' sizes, by the names of their constants
 * @param attributes the node's, likewise
 */
public record Custom(
    String operator,
    SequencedMap<String, View> operands,
    SequencedMap<String, Size> sizes,
    SequencedMap<String, Number> attributes,
    Formula epilogue,
    View output)
    implements Operation {
  /** The template itself names the operands and constants. */
  public static final OperatorPattern PATTERN = new OperatorPattern("custom", "", "", true, "");

  @Override
  public List<Formula> reads() {
    return Stream.concat(operands.values().stream().map(Formula::of), Stream.of(epilogue)).toList();
  }

  @Override
  public TaskKey key() {
    SequencedMap<String, Object> facts = new LinkedHashMap<>(sizes);
    facts.putAll(attributes);
    return new TaskKey("Custom")
        .with("operator", operator)
        .with("operands", operands)
        .with("facts", facts)
        .with("epilogue", epilogue)
        .with("output", output);
  }

  @Override
  public List<Match> matches(Target target) {
    Match.Builder match = new Match.Builder(PATTERN, output, target);
    sizes.forEach(match::fact);
    match.facts(attributes);
    operands.forEach(match::operand);
    return match.build(epilogue);
  }

  @Override
  public Operation resized(Resizing to) {
    SequencedMap<String, View> resized = new LinkedHashMap<>(operands);
    resized.replaceAll((_, view) -> to.view(view));
    SequencedMap<String, Size> bound = new LinkedHashMap<>(sizes);
    bound.replaceAll((_, size) -> to.size(size));
    return to.coupled(
        new Custom(operator, resized, bound, attributes, to.formula(epilogue), to.view(output)));
  }

  static Optional<String> refusal(SizedGraph graph, Node node) {
    Optional<CustomOperator> declared = CustomOperator.of(node);
    return declared.isEmpty()
        ? Optional.of("it carries another operator's declaration")
        : Operations.fromNothing(graph, node, declared.get().inputs().size());
  }

  static Operation lower(Site site) {
    CustomOperator declared = CustomOperator.of(site.node).orElseThrow();
    SequencedMap<String, View> operands = new LinkedHashMap<>();
    List<List<Size>> shapes = new ArrayList<>();
    for (String name : declared.inputs()) {
      View operand = site.operand(shapes.size());
      shapes.add(operand.dims().sizes());
      operands.put(name, withColumns(operand));
    }
    return new Custom(
        declared.name(),
        operands,
        declared.sizes(shapes, site.outShape.sizes()),
        declared.attributes(site.node),
        site.finish(Custom::withColumns),
        withColumns(site.output(Layout.rowMajor(site.outShape))));
  }

  /** To a hook, a scalar is one row of one column. */
  private static View withColumns(View view) {
    return view.dims().rank() == 0 ? view.reshape(Dims.of(Size.ONE)).orElseThrow() : view;
  }
}
