package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;

/**
 * What {@link Style#FP8} keeps in E4M3. A float's relative error hardly depends on its size, so
 * activations are not scaled and need no calibration. Weights are scaled up out of the subnormals.
 */
final class EightBits {
  private static final float LARGEST = 448;
  private static final float SMALLEST_NORMAL = 0x1p-6f;
  private static final int NAN = 0x7f;

  /** With less depth, tensor cores are not what limits a product. */
  private static final long MIN_DEPTH = 128;

  private static final long MIN_COLUMNS = 64;

  private EightBits() {}

  /** Whether a node is a large product with a constant, of sizes that the kernel can take. */
  static boolean multiplies(SizedGraph graph, Node node) {
    if (!(node.is("MatMul") || node.is("Gemm"))
        || node.intAttribute("transA", 0) != 0
        || graph.graph().constant(node.input(1)).filter(w -> w.shape().rank() == 2).isEmpty()) {
      return false;
    }
    Dims left = graph.dims(node.input(0));
    long depth = left.dim(-1).value();
    long columns = graph.dims(node.output()).dim(-1).value();
    return depth >= MIN_DEPTH
        && depth % 16 == 0
        && columns >= MIN_COLUMNS
        && columns % 32 == 0
        && graph.fp8().covers(node.input(1), Dims.nominal(left.rows()));
  }

  /** Whether nothing but such products reads a value, which can then be written in FP8 at once. */
  static boolean holds(SizedGraph graph, String value) {
    List<Node> readers = graph.readers(value);
    return !graph.isOutput(value)
        && !readers.isEmpty()
        && graph.producer(value).filter(node -> node.is("Concat")).isEmpty()
        && readers.stream()
            .allMatch(
                reader ->
                    reader.inputs().lastIndexOf(value) == 0
                        && (multiplies(graph, reader)
                            || (Movements.isView(graph, reader)
                                && reader.outputs().stream().allMatch(v -> holds(graph, v)))));
  }

  /**
   * Returns a view of a constant times the power of two that brings it nearest to the range's end.
   */
  static View scaled(View constant) {
    Buffer.Weight weight = (Buffer.Weight) constant.buffer();
    Tensor source = weight.source();
    double largest =
        LongStream.range(0, source.shape().size())
            .parallel()
            .mapToDouble(i -> Math.abs(source.getDouble(i)))
            .filter(Double::isFinite)
            .max()
            .orElse(0);
    float scale = Math.scalb(1f, Math.clamp(Math.getExponent(LARGEST / largest), -64, 64));
    return new View(
        new Buffer.Weight(source, weight.offset(), weight.gather(), weight.type(), scale),
        constant.offset(),
        constant.layout());
  }

  /** Rounds to the nearest, and ties to even. What is out of range becomes NaN. */
  static byte encode(float value) {
    int sign = Float.floatToRawIntBits(value) >>> 24 & 0x80;
    float size = Math.abs(value);
    if (size < SMALLEST_NORMAL) {
      return (byte) (sign | (int) Math.rint(size * 512));
    }
    int bits = Float.floatToRawIntBits(size);
    int code = ((bits + 0x7ffff + (bits >> 20 & 1)) >>> 20) - ((127 - 7) << 3);
    return (byte) (sign | Math.min(code, NAN));
  }
}
