package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;

/** Multiplies rows by one matrix, which lies as the filter of a 1×1 convolution would. */
public record MatMul(
    Formula input, Dims inputShape, View filter, ElementType storage, Formula epilogue, View output)
    implements Contraction {

  @Override
  public long groups() {
    return 1;
  }

  @Override
  public Geometry geometry() {
    return Geometry.rows(inputShape.isEmpty() ? Size.ZERO : inputShape.rows());
  }

  @Override
  public Operation resized(Resizing to) {
    return new MatMul(
        to.formula(input),
        to.dims(inputShape),
        to.shared(filter),
        storage,
        to.formula(epilogue),
        to.output(output, 1));
  }

  static Operation lower(Site site) {
    Node node = site.node;
    View right = site.operand(1);
    // The kernels for one matrix are compiled for its sizes.
    if (right.dims().rank() != 2 || (node.is("MatMul") && !right.dims().isFixed())) {
      return BatchedProduct.lower(site);
    }
    View left =
        node.intAttribute("transA", 0) != 0 ? site.operand(0).permute(1, 0) : site.operand(0);
    View filter = node.intAttribute("transB", 0) != 0 ? right : right.permute(1, 0);
    FormulaBuilder epilogue = site.epilogue;
    int own = scaled(epilogue, epilogue.result(), node.floatAttribute("alpha", 1));
    if (site.storage == ElementType.F8) {
      filter = EightBits.scaled(filter);
      // A constant in memory, and not in the code, so that layers still share their task.
      Tensor back = Tensor.of(Shape.of(1), 1 / ((Buffer.Weight) filter.buffer()).scale());
      own = epilogue.apply("mul", own, epilogue.load(View.constant(back, ElementType.F32)));
    }
    float beta = node.floatAttribute("beta", 1);
    if (node.hasInput(2) && beta != 0) {
      own = epilogue.apply("add", own, scaled(epilogue, epilogue.value(node.input(2)), beta));
    }
    Dims matrix = filter.dims();
    return new MatMul(
        Formula.of(left),
        left.dims(),
        filter.reshape(matrix.then(1, Size.ONE, Size.ONE, matrix.dim(1))).orElseThrow(),
        site.storage,
        site.finish(own, view -> view),
        site.output(Layout.rowMajor(site.outShape)));
  }

  private static int scaled(FormulaBuilder formula, int term, float factor) {
    return factor == 1 ? term : formula.apply("mul", term, formula.real(factor));
  }
}
