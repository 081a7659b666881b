package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Formula;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Operation.Convolution;
import io.lathe.internal.cuda.lower.View;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Specializes {@code direct_conv.cu}, which runs every convolution. */
public final class DirectConvKernel implements Family {
  private static final int THREADS = 128;

  @Override
  public String name() {
    return "direct_conv";
  }

  /** Whether a convolution has so few rows or so little work that tensor cores gain nothing. */
  public static boolean suits(Convolution conv) {
    return conv.geometry().outputPixels() <= 4
        || conv.output().shape().size() * conv.depth() <= 1 << 23;
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Convolution conv)) {
      return List.of();
    }
    // Enough threads to fill the GPU, and otherwise about four loads for each.
    double loads = (double) conv.depth() / length(conv);
    double idle = 1024.0 * target.multiprocessors() / conv.output().shape().size();
    double ideal = Math.max(loads / 4, Math.min(loads, idle));
    return Stream.of(1, 2, 4, 8, 16, 32)
        .sorted(Comparator.comparingDouble(lanes -> Math.abs(Math.log(lanes / ideal))))
        .limit(3)
        .map(lanes -> variant("lanes=" + lanes, () -> launches(conv, lanes)))
        .toList();
  }

  private static int length(Convolution conv) {
    return KernelBuilder.vectorLength(conv.filter().shape().dim(-1));
  }

  private List<Launch> launches(Convolution conv, int lanes) {
    View filter =
        conv.filter().isConstant() ? conv.filter().repacked(conv.storage()) : conv.filter();
    return List.of(
        new KernelBuilder(name())
            .constant("THREADS", THREADS)
            .constant("LANES", lanes)
            .geometry(conv.geometry())
            .constant("C", conv.inChannels())
            .constant("K", conv.outChannels())
            .constant("GROUPS", conv.groups())
            .constant("V", length(conv))
            .hook("input", conv.input(), length(conv))
            .hook("filter", Formula.of(filter), length(conv))
            .hook("epilogue", conv.epilogue(), 1)
            .store(conv.output(), 1)
            .build(Kernel.Grid.covering(conv.output().shape().size() * lanes, THREADS)));
  }
}
