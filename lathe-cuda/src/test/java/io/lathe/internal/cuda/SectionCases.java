package io.lathe.internal.cuda;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Cut;
import java.util.ArrayList;
import java.util.List;

/** A network in which all kinds of buffers cross a cut, and the cuts to try on it. */
public final class SectionCases {
  private SectionCases() {}

  /**
   * It has an early output, an input that is read late, one that is read at both ends, a Concat
   * that is filled over several steps, and a pair that could merge but for a late reader.
   */
  public static ModelCase network() {
    Net n = new Net(11);
    String gain = n.input(4, 32, 1, 1);
    String stem = n.op("Relu", n.conv(n.input(4, 3, 9, 11), 32, 3, "pads=1,0,0,0"));
    String early = n.op("Tanh", n.op("GlobalMaxPool", n.op("Mul", stem, gain)));
    String wide = n.op("Relu", n.conv(n.with("MaxPool", "kernel_shape=1,2", stem), 32, 1));
    String spread = n.op("Relu", n.depthwise(wide, 3, ""));
    String joined = n.concat(spread, n.conv(spread, 16, 3));
    String mixed = n.op("Add", n.conv(n.op("Sigmoid", joined), 32, 1), wide);
    String pooled = n.op("Flatten", n.op("GlobalAveragePool", n.op("Mul", mixed, gain)));
    return n.build("sections", early, n.op("Add", n.linear(pooled, 5), n.input(4, 5)));
  }

  /** Returns every cut with a head alone or a tail alone, some with both, and the one of all. */
  public static List<Cut> cuts(int count, int steps) {
    List<Cut> cuts = new ArrayList<>(List.of(Cut.all(count)));
    for (int i = 1; i < steps; i++) {
      cuts.addAll(List.of(new Cut(count, i, 0), new Cut(count, 0, i)));
      if (2 * i < steps) {
        cuts.add(new Cut(count, i, i));
      }
    }
    return cuts;
  }
}
