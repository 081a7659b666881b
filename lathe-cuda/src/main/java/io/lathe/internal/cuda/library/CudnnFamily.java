package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.kernel.Family;
import io.lathe.internal.cuda.kernel.Launch;
import io.lathe.internal.cuda.kernel.Target;
import io.lathe.internal.cuda.kernel.Variant;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Operation.Convolution;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Convolutions through cuDNN's graph API, with bias, residual and activation fused where it can.
 */
public final class CudnnFamily implements Family {
  /** The most workspace that an engine may take beyond the size of its input and output. */
  private static final long SPARE_WORKSPACE = 8 << 20;

  private record Ranked(Variant variant, double rank) {}

  @Override
  public String name() {
    return "cudnn";
  }

  /**
   * Keeps cuDNN's own order within each kind of variant. Fused, precompiled engines come first and
   * most often: they are cheap to try, and a separate epilogue costs a pass over the output.
   */
  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Convolution conv)) {
      return List.of();
    }
    Optional<StandardEpilogue> fused = StandardEpilogue.match(conv.epilogue());
    List<Ranked> ranked = new ArrayList<>();
    if (fused.isPresent()) {
      rank(conv, fused, 0, 1, ranked);
    }
    rank(conv, Optional.empty(), 2.25, 3, ranked);
    return ranked.stream()
        .sorted(Comparator.comparingDouble(Ranked::rank))
        .map(Ranked::variant)
        .toList();
  }

  private void rank(
      Convolution conv,
      Optional<StandardEpilogue> fused,
      double first,
      double step,
      List<Ranked> into) {
    List<CudnnEngine> engines;
    try {
      engines = CudnnEngine.propose(new Staged(conv, true, fused));
    } catch (CudaException notSupported) {
      return;
    }
    int precompiled = 0;
    int compiled = 0;
    for (CudnnEngine engine : engines) {
      double position = engine.compiles() ? 2.5 + 3 * compiled++ : precompiled++;
      String configuration = (fused.isPresent() ? "fused " : "bare ") + engine;
      Variant variant =
          variant(configuration, () -> launches(new Staged(conv, true, fused), engine));
      into.add(new Ranked(variant, first + step * position));
    }
  }

  private static List<Launch> launches(Staged staged, CudnnEngine engine) {
    LibraryCall call = engine.prepare(staged);
    long workspace = call.operands().getLast().buffer().bytes();
    long elements = staged.input.shape().size() + staged.output.shape().size();
    if (workspace > elements * staged.output.type().bytes() + SPARE_WORKSPACE) {
      call.close();
      throw new CudaException("it needs a workspace of " + workspace + " bytes");
    }
    return staged.around(call);
  }
}
