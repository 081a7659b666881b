package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** Lowers convolutions, matrix products and attention. */
final class Products {
  /** A lane of the general attention kernel keeps a 32nd of a row of values in its registers. */
  private static final int MAX_HEAD_SIZE = 1024;

  private Products() {}

  static Operation convolution(Site site) {
    View weights = site.operand(1);
    Geometry geometry = Geometry.of(site, Geometry.spatial(weights.shape()));
    Shape filterShape =
        Shape.of(
            weights.shape().dim(0),
            geometry.height().kernel(),
            geometry.width().kernel(),
            weights.shape().dim(1));
    return new Operation.Convolution(
        site.input().mapViews(Site::channelsLast),
        channelsLast(site.inShape),
        Site.channelsLast(weights).reshape(filterShape).orElseThrow(),
        site.node.intAttribute("group", 1),
        geometry,
        site.storage,
        biasedEpilogue(site),
        site.imageOutput());
  }

  static Shape channelsLast(Shape shape) {
    return Layout.rowMajor(shape).permute(Layout.axisLast(shape.rank(), 1)).shape();
  }

  /** Returns a convolution's epilogue, which begins with its bias. */
  static Formula biasedEpilogue(Site site) {
    FormulaBuilder epilogue = site.epilogue;
    int own = epilogue.result();
    if (site.node.hasInput(2)) {
      own = epilogue.apply("add", own, epilogue.perChannel(site.operand(2)));
    }
    return site.finish(own, Site::channelsLast);
  }

  /** A product with one matrix on the right is a convolution over images of one pixel. */
  static Operation product(Site site) {
    Node node = site.node;
    View right = site.operand(1);
    if (right.shape().rank() != 2) {
      return batched(site);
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
    long depth = filter.shape().dim(1);
    return new Operation.Convolution(
        Formula.of(left),
        left.shape(),
        filter.reshape(Shape.of(filter.shape().dim(0), 1, 1, depth)).orElseThrow(),
        1,
        Geometry.rows(left.shape().size() / Math.max(depth, 1)),
        site.storage,
        site.finish(own, view -> view),
        site.output(Layout.rowMajor(site.outShape)));
  }

  private static int scaled(FormulaBuilder formula, int term, float factor) {
    return factor == 1 ? term : formula.apply("mul", term, formula.real(factor));
  }

  /** A vector counts as a matrix of one row on the left, and of one column on the right. */
  private static Operation batched(Site site) {
    View left = site.operand(0);
    View right = site.operand(1);
    long depth = left.shape().dim(-1);
    long rows = left.shape().rank() > 1 ? left.shape().dim(-2) : 1;
    long columns = right.shape().rank() > 1 ? right.shape().dim(-1) : 1;
    int batchRank = Math.max(Math.max(left.shape().rank(), right.shape().rank()) - 2, 0);
    View matrix =
        right.shape().rank() > 1 ? right : right.reshape(Shape.of(depth, 1)).orElseThrow();
    UnaryOperator<View> arrange =
        view -> view.reshape(matrices(site.outShape, batchRank, rows, columns)).orElseThrow();
    return new Operation.BatchedProduct(
        left.broadcast(matrices(site.outShape, batchRank, rows, depth)),
        matrix.broadcast(matrices(site.outShape, batchRank, depth, columns)),
        site.finish(arrange),
        arrange.apply(site.output(Layout.rowMajor(site.outShape))));
  }

  private static Shape matrices(Shape batch, int batchRank, long rows, long columns) {
    long[] dims = Arrays.copyOf(batch.toArray(), batchRank + 2);
    dims[batchRank] = rows;
    dims[batchRank + 1] = columns;
    return Shape.of(dims);
  }

  /** The result is written with heads inside positions, as the next product wants to read it. */
  static Operation attention(Site site) {
    Node node = site.node;
    Shape out = site.outShape;
    long keys = site.operand(1).shape().dim(2);
    if (out.dim(3) > MAX_HEAD_SIZE) {
      throw site.unsupported("its heads are wider than " + MAX_HEAD_SIZE);
    }
    Shape scores = Shape.of(out.dim(0), out.dim(1), out.dim(2), keys);
    return new Operation.Attention(
        site.operand(0),
        site.operand(1),
        site.operand(2),
        node.hasInput(3)
            ? Formula.of(site.operand(3).broadcast(scores))
            : new Formula(List.of(new Formula.Real(0))),
        node.floatAttribute("scale", 1),
        node.intAttribute("causal", 0) != 0,
        node.intAttribute("zero_masked_rows", 0) != 0,
        site.storage,
        site.finish(view -> view),
        site.output(Layout.dense(out, new int[] {0, 2, 1, 3})));
  }
}
