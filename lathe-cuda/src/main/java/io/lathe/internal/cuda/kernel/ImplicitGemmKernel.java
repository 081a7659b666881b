package io.lathe.internal.cuda.kernel;

import static io.lathe.internal.cuda.lower.ElementType.F16;

import io.lathe.internal.cuda.lower.Buffer;
import io.lathe.internal.cuda.lower.ElementType;
import io.lathe.internal.cuda.lower.Formula;
import io.lathe.internal.cuda.lower.Layout;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Operation.Convolution;
import io.lathe.internal.cuda.lower.View;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Optional;

/** Specializes {@code implicit_gemm.cu}. */
public final class ImplicitGemmKernel implements Family {
  @Override
  public String name() {
    return "implicit_gemm";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Convolution conv)
        || conv.storage() != F16
        || conv.groups() != 1
        || conv.inChannels() % 8 != 0
        || conv.outChannels() % 8 != 0) {
      return List.of();
    }
    GemmTile.Problem problem =
        new GemmTile.Problem(
            conv.geometry().outputPixels(),
            conv.outChannels(),
            conv.depth(),
            conv.input().asView().isEmpty() && streamed(conv).isPresent());
    return GemmTile.ranked(problem, target).stream()
        .map(tile -> variant(tile.toString(), () -> launches(conv, problem, tile)))
        .toList();
  }

  /** Returns the view that the kernel can copy to shared memory as it is, and compute on there. */
  private static Optional<View> streamed(Convolution conv) {
    return conv.input()
        .mainLoad()
        .filter(view -> view.type() == F16 && view.rowPitch().isPresent())
        .filter(view -> view.rowAlignment() == 8);
  }

  private List<Launch> launches(Convolution conv, GemmTile.Problem problem, GemmTile tile) {
    Recipe recipe = new Recipe();
    View x =
        streamed(conv)
            .orElseGet(() -> recipe.stage(conv.input(), conv.inputShape(), F16, _ -> false));
    Formula prologue =
        problem.prologue()
            ? conv.input().replace(new Formula.Load(x), new Formula.Result())
            : Formula.RESULT;
    View weights = recipe.dense(conv.filter(), F16);
    KernelBuilder kernel =
        new KernelBuilder(name())
            .constant("BLOCK_M", tile.m())
            .constant("BLOCK_N", tile.n())
            .constant("BLOCK_K", tile.k())
            .constant("WARPS_M", tile.warpsM())
            .constant("WARPS_N", tile.warpsN())
            .constant("STAGES", tile.stages())
            .constant("SPLITS", tile.splits())
            .constant("MIN_BLOCKS", tile.blocksByRegisters())
            .geometry(conv.geometry())
            .constant("C", conv.inChannels())
            .constant("K", conv.outChannels())
            .constant("PITCH", x.rowPitch().orElseThrow())
            .flag("HAS_PROLOGUE", problem.prologue())
            .flag("HAS_SPLITS", tile.splits() > 1)
            .flag("CONSTANT_WEIGHTS", weights.isConstant())
            .pointer("x", x)
            .pointer("weights", weights)
            .hook("prologue", prologue, 8)
            .hook("epilogue", conv.epilogue(), 8)
            .store(conv.output(), 8);
    long blocks = tile.blocks(problem);
    if (tile.splits() > 1) {
      Shape partials = Shape.of(blocks, tile.splits(), tile.m(), tile.n());
      kernel
          .pointer("partials", View.temporary(ElementType.F32, partials))
          .pointer(
              "counters", new View(new Buffer.Counters(), 0, Layout.rowMajor(Shape.of(blocks))));
    }
    Kernel.Grid grid =
        new Kernel.Grid((int) blocks, tile.splits(), tile.threads(), tile.sharedBytes(problem));
    return recipe.add(kernel.build(grid)).launches();
  }
}
