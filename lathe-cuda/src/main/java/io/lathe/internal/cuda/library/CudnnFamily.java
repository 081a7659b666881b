package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.library.CudnnEngine.Origin;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Variant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Convolutions through cuDNN's graph API, with bias, residual and activation fused where it can.
 *
 * @param thorough whether to offer engines that take seconds to compile, and to be sparing with
 *     workspace: what a tuned plan wants, and a baseline does not
 */
public record CudnnFamily(CodeCache code, boolean thorough) implements Family {
  /** The workspace that any engine may take, whatever the size of its input and output. */
  private static final long SPARE_WORKSPACE = 8 << 20;

  private static final int LAST_RESORT = 1000;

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
    if (!(operation instanceof Contraction conv)) {
      return List.of();
    }
    Optional<StandardEpilogue> fused = StandardEpilogue.match(conv);
    List<Ranked> ranked = new ArrayList<>();
    if (fused.isPresent()) {
      rank(conv, fused.map(epilogue -> epilogue.withBias(conv.outChannels())), ranked);
    }
    rank(conv, Optional.empty(), ranked);
    // A last resort is not worth a trial: some take thousands of launches.
    if (ranked.stream().anyMatch(each -> each.rank < LAST_RESORT)) {
      ranked.removeIf(each -> each.rank >= LAST_RESORT);
    }
    return ranked.stream()
        .sorted(Comparator.comparingDouble(Ranked::rank))
        .map(Ranked::variant)
        .toList();
  }

  private void rank(Contraction conv, Optional<StandardEpilogue> fused, List<Ranked> into) {
    List<CudnnEngine> engines;
    try {
      engines = CudnnEngine.propose(new Staged(conv, true, fused));
    } catch (CudaException e) {
      if (Staged.isOnlyDeclined(e, fused.isPresent())) {
        return;
      }
      throw e;
    }
    Map<Origin, Integer> seen = new EnumMap<>(Origin.class);
    for (CudnnEngine engine : engines) {
      int before = seen.merge(engine.origin(), 1, Integer::sum) - 1;
      double rank =
          switch (engine.origin()) {
            case PRECOMPILED -> before;
            case COMPILED -> 2.5 + 2 * before;
            case FALLBACK -> LAST_RESORT + before;
          };
      if (thorough || engine.origin() != Origin.COMPILED) {
        String configuration = (fused.isPresent() ? "fused " : "bare ") + engine;
        Variant variant =
            variant(
                configuration,
                Staged.revision(Cudnn.get().version(), conv, fused),
                () -> launches(new Staged(conv, true, fused), engine));
        into.add(new Ranked(variant, fused.isPresent() ? rank : 1.75 + 3 * rank));
      }
    }
  }

  private List<Launch> launches(Staged staged, CudnnEngine engine) {
    LibraryCall call = CudnnCall.prepare(staged, engine, code);
    long workspace = call.operands().getLast().buffer().bytes();
    long elements = staged.input.shape().size() + staged.output.shape().size();
    if (workspace
        > (thorough ? 1 : 4) * elements * staged.output.type().bytes() + SPARE_WORKSPACE) {
      call.close();
      throw new CudaException(
          "it needs a workspace of " + workspace + " bytes", CudaException.Kind.DECLINED);
    }
    return staged.around(call);
  }
}
