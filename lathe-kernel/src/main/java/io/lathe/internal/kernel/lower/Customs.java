package io.lathe.internal.kernel.lower;

import io.lathe.internal.ops.CustomOperator;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** Lowers an operator that a user's template defines. Its views keep the model's own axes. */
final class Customs {
  private Customs() {}

  static Operation lower(Site site) {
    CustomOperator declared =
        CustomOperator.of(site.node)
            .orElseThrow(() -> site.unsupported("it carries another operator's declaration"));
    SequencedMap<String, View> operands = new LinkedHashMap<>();
    List<Shape> shapes = new ArrayList<>();
    for (String name : declared.inputs()) {
      View operand = site.operand(shapes.size());
      if (operand.shape().size() == 0 && site.outShape.size() != 0) {
        throw site.unsupported("it makes values from an empty tensor");
      }
      shapes.add(operand.shape());
      operands.put(name, withColumns(operand));
    }
    return new Operation.Custom(
        declared.name(),
        operands,
        declared.facts(site.node, shapes, site.outShape),
        site.finish(Customs::withColumns),
        withColumns(site.output(Layout.rowMajor(site.outShape))));
  }

  /** To a hook, a scalar is one row of one column. */
  private static View withColumns(View view) {
    return view.shape().rank() == 0 ? view.reshape(Shape.of(1)).orElseThrow() : view;
  }
}
