package io.lathe.internal.cuda.kernel;

import static io.lathe.internal.cuda.lower.ElementType.F16;

import io.lathe.internal.cuda.lower.Formula;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Operation.Attention;
import io.lathe.internal.cuda.lower.View;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/** Specializes {@code attention.cu}, or {@code direct_attention.cu} for what that cannot take. */
public final class AttentionKernel implements Family {
  private static final int MAX_HEAD_SIZE = 256;
  private static final int DIRECT_THREADS = 128;

  private record Tile(int warps, int keys) {}

  @Override
  public String name() {
    return "attention";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Attention attention)) {
      return List.of();
    }
    List<Tile> tiles = new ArrayList<>();
    if (attention.storage() == F16 && fits(attention.key()) && fits(attention.value())) {
      for (int warps : new int[] {1, 2, 4, 8}) {
        for (int keys : new int[] {32, 64, 128}) {
          Tile tile = new Tile(warps, keys);
          if (8L * warps < Math.max(attention.queries(), 9)
              && keys < 2 * Math.max(attention.keys(), 17)
              && sharedBytes(attention, tile) <= target.sharedBytes()) {
            tiles.add(tile);
          }
        }
      }
    }
    if (tiles.isEmpty()) {
      return List.of(variant("direct", () -> List.of(direct(attention))));
    }
    // Four warps share their keys well, if that leaves enough blocks for the GPU.
    double idealWarps = blocks(attention, new Tile(4, 0)) >= target.multiprocessors() / 2 ? 4 : 2;
    return tiles.stream()
        .sorted(
            Comparator.comparingDouble(
                tile ->
                    Math.abs(Math.log(tile.warps / idealWarps))
                        + 0.6 * Math.abs(Math.log(tile.keys / 70.0))))
        .map(
            tile ->
                variant(
                    "warps=" + tile.warps + " keys=" + tile.keys, () -> launches(attention, tile)))
        .toList();
  }

  private static boolean fits(View view) {
    return view.shape().dim(-1) % 8 == 0 && view.shape().dim(-1) <= MAX_HEAD_SIZE;
  }

  private static long blocks(Attention attention, Tile tile) {
    long heads = attention.query().shape().dim(0) * attention.query().shape().dim(1);
    return heads * Math.ceilDiv(attention.queries(), 16L * tile.warps);
  }

  private static int sharedBytes(Attention attention, Tile tile) {
    long width = Math.max(attention.key().shape().dim(-1), attention.value().shape().dim(-1));
    int stages = attention.keys() > tile.keys ? 2 : 1;
    return (int) (Math.ceilDiv(width, 16) * 16 + 8)
        * (16 * tile.warps + 2 * stages * tile.keys)
        * 2;
  }

  private static KernelBuilder common(String template, Attention attention) {
    return new KernelBuilder(template)
        .constant("QUERIES", attention.queries())
        .constant("KEYS", attention.keys())
        .constant("D", attention.key().shape().dim(-1))
        .constant("DV", attention.value().shape().dim(-1))
        .real("SCALE", attention.scale())
        .flag("CAUSAL", attention.causal())
        .flag("ZERO_MASKED_ROWS", attention.zeroMaskedRows());
  }

  private List<Launch> launches(Attention attention, Tile tile) {
    Recipe recipe = new Recipe();
    int biasLength = attention.keys() % 2 == 0 ? 2 : 1;
    KernelBuilder kernel =
        common(name(), attention)
            .constant("HEADS", attention.query().shape().dim(1))
            .constant("WARPS", tile.warps)
            .constant("BLOCK_KEYS", tile.keys)
            .constant("BIAS_V", biasLength);
    operand(kernel, recipe, "q", attention.query());
    operand(kernel, recipe, "k", attention.key());
    operand(kernel, recipe, "v", attention.value());
    kernel
        .hook("bias", attention.bias(), biasLength)
        .hook("epilogue", attention.epilogue(), 8)
        .store(attention.output(), 8);
    int blocks = Math.toIntExact(blocks(attention, tile));
    return recipe
        .add(
            kernel.build(new Kernel.Grid(blocks, 1, 32 * tile.warps, sharedBytes(attention, tile))))
        .launches();
  }

  private static void operand(KernelBuilder kernel, Recipe recipe, String name, View given) {
    View view =
        recipe.stage(
            Formula.of(given),
            given.shape(),
            F16,
            own -> own.layout().stride(-1) == 1 && own.rowAlignment() == 8);
    String prefix = name.toUpperCase(Locale.ROOT);
    kernel
        .pointer(name, view)
        .constant(prefix + "_BATCH", view.layout().stride(0))
        .constant(prefix + "_HEAD", view.layout().stride(1))
        .constant(prefix + "_POSITION", view.layout().stride(2));
  }

  private static Kernel direct(Attention attention) {
    long depth = attention.query().shape().dim(-1);
    long rows = attention.query().shape().size() / depth;
    int length = KernelBuilder.vectorLength(depth);
    return common("direct_attention", attention)
        .constant("THREADS", DIRECT_THREADS)
        .constant("ROWS", rows)
        .constant("V", length)
        .hook("query", Formula.of(attention.query()), length)
        .hook("key", Formula.of(attention.key()), length)
        .hook("value", Formula.of(attention.value()), 1)
        .hook("bias", attention.bias(), 1)
        .hook("epilogue", attention.epilogue(), 1)
        .store(attention.output(), 1)
        .build(Kernel.Grid.covering(32 * rows, DIRECT_THREADS));
  }
}
