package io.lathe.internal.cuda;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import java.util.List;

/** Networks for the kernels that merge steps or are never a first choice. No tile divides them. */
final class MergedCases {
  private MergedCases() {}

  /** {@code scale} stretches the batch, so that resident blocks get several tiles. */
  static List<ModelCase> all(long scale) {
    return List.of(
        invertedResidual(scale), gated(scale), pooled(scale), stem(scale), normed(scale));
  }

  private static String relu6(Net n, String x) {
    return n.op("Clip", x, n.scalar(0), n.scalar(6));
  }

  private static ModelCase invertedResidual(long scale) {
    Net n = new Net(1);
    String x = n.conv(n.input(2 * scale, 8, 13, 15), 24, 1);
    String wide = relu6(n, n.depthwise(relu6(n, n.conv(x, 88, 1)), 3, ""));
    String y = n.op("Add", n.conv(wide, 24, 1), x);
    String strided = n.depthwise(n.silu(n.conv(y, 64, 1)), 5, "strides=2,2");
    return n.build("inverted residual", y, n.conv(n.op("Relu", strided), 40, 1));
  }

  private static ModelCase gated(long scale) {
    Net n = new Net(2);
    String x = n.conv(n.input(3 * scale, 8, 21, 17), 16, 1);
    String wide = n.silu(n.depthwise(n.silu(n.conv(x, 72, 1)), 3, "strides=2,2 pads=0,0,1,1"));
    String mean = n.op("GlobalAveragePool", wide);
    String gate = n.op("Sigmoid", n.conv(n.silu(n.conv(mean, 10, 1)), 72, 1));
    String y = n.conv(n.op("Mul", wide, gate), 32, 1);
    return n.build("gated", y, n.conv(n.depthwise(y, 4, "pads=1,2,2,1"), 16, 1));
  }

  private static ModelCase pooled(long scale) {
    Net n = new Net(3);
    String x = n.conv(n.input(scale, 8, 15, scale > 1 ? 23 : 7), 72, 1);
    String wide = n.op("Relu", n.conv(x, scale > 1 ? 96 : 32, 3));
    String largest = n.with("MaxPool", "kernel_shape=2,2 strides=2,2", wide);
    String narrow = n.conv(n.op("Relu", n.batchNorm(largest)), 40, 1);
    String mean = n.with("AveragePool", "kernel_shape=2,2 strides=2,2", narrow);
    String dilated = n.conv(x, 32, 3, "dilations=2,1 pads=2,0,2,1");
    return n.build("pooled", n.op("Tanh", mean), dilated);
  }

  private static ModelCase stem(long scale) {
    Net n = new Net(4);
    String x = n.op("Elu", n.conv(n.input(scale, 3, 37, 45), 24, 7, "strides=2,2"));
    String pooled = n.with("MaxPool", "kernel_shape=3,3 strides=2,2 pads=1,1,1,1", x);
    return n.build("stem", n.conv(n.op("Neg", pooled), 20, 3, "strides=2,2"));
  }

  /** The rows lie far from 0, which a variance from raw squares would not survive. */
  private static ModelCase normed(long scale) {
    Net n = new Net(5);
    String x = n.op("Add", n.linear(n.input(21 * scale, 8), 192), n.scalar(3));
    String norm = n.op("LayerNormalization", x, n.weight(1, 192), n.weight(0.3, 192));
    String wide = n.op("Gelu", n.linear(norm, 264));
    return n.build("normed", n.op("Add", n.linear(wide, 192), norm));
  }
}
