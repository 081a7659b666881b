package io.lathe.internal.ort;

import static io.lathe.internal.ort.MaskedEncoder.IDS;
import static io.lathe.internal.ort.MaskedEncoder.MASK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxReader;
import io.lathe.internal.ort.MaskedEncoder.Bias;
import io.lathe.internal.ort.MaskedEncoder.Head;
import io.lathe.internal.pack.PackedModel;
import io.lathe.internal.pack.Packer;
import io.lathe.internal.pack.Packing;
import io.lathe.internal.pack.PaddedRows;
import io.lathe.internal.pack.TokenIndex;
import io.lathe.internal.pack.TokenMask;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.size.Size;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A packed plan gives the reference's answer for every mask, and packs those that it can. */
class PackingTest {
  private static final Packer PACKER = new Packer(Sketch.REWRITER);
  private static final Shape SAMPLE = Shape.of(3, 7);

  @TempDir Path folder;

  private enum Masks {
    ALL_ONES,
    RIGHT,
    LEFT,
    HOLES,
    EMPTY_ROW,
    OTHER_VALUES;

    Tensor make(Shape shape, boolean zeroIsPadding, Random random) {
      int length = (int) shape.dim(1);
      int[] lengths = random.ints(shape.dim(0), 1, Math.max(length, 2)).toArray();
      return Fill.integers(
          DataType.INT64,
          shape,
          i -> {
            int at = (int) (i % length);
            int own = lengths[(int) (i / length)];
            int mark =
                switch (this) {
                  case ALL_ONES -> 1;
                  case RIGHT -> at < own ? 1 : 0;
                  case LEFT -> at >= length - own ? 1 : 0;
                  case HOLES -> at == 0 || at == length - 1 ? 1 : random.nextInt(2);
                  case EMPTY_ROW -> i >= length && at < own ? 1 : 0;
                  case OTHER_VALUES -> i == 0 ? 2 : 1;
                };
            return zeroIsPadding ? mark : 1 - mark;
          });
    }
  }

  private static Map<String, Tensor> call(Tensor mask, Random random) {
    return Map.of(
        IDS,
        Fill.integers(DataType.INT64, mask.shape(), _ -> random.nextInt(MaskedEncoder.WORDS)),
        MASK,
        mask);
  }

  private static List<Map<String, Tensor>> samples(boolean zeroIsPadding) {
    Random random = new Random(1);
    return List.of(call(Masks.ALL_ONES.make(SAMPLE, zeroIsPadding, random), random));
  }

  private static OnnxModel zeroed(OnnxModel model) {
    return PACKER.paddedRows(model, samples(true)).zeroedIn(model);
  }

  private static PackedModel packed(OnnxModel model) {
    Packing packing = PACKER.pack(model, samples(true));
    return packing.packed().orElseThrow(() -> new AssertionError(packing));
  }

  private static Candidate build(OnnxModel onnx, List<Map<String, Tensor>> samples) {
    Model model = Model.of(onnx);
    Profile none = new Profile("", List.of());
    return new PackedProvider()
        .build(
            new BuildInputs(
                model, model, samples, none, Duration.ZERO, Progress.NONE, Tuning.DEFAULT));
  }

  /** Compares a plan with the reference, and returns the kinds of mask that it packed each time. */
  private static Set<Masks> agreeing(OnnxModel model, boolean openSizes) {
    PackedModel packed = packed(model);
    boolean zeroIsPadding = packed.mask().zeroIsPadding();
    Set<Masks> alwaysPacked = new TreeSet<>(List.of(Masks.values()));
    Random random = new Random(2);
    try (Plan plan = build(model, samples(zeroIsPadding)).plan();
        Plan reference = Reference.open(Model.of(model))) {
      for (int trial = 0; trial < 18; trial++) {
        Masks kind = Masks.values()[trial % Masks.values().length];
        Shape shape = openSizes ? Shape.of(random.nextInt(1, 5), random.nextInt(1, 17)) : SAMPLE;
        Tensor mask = kind.make(shape, zeroIsPadding, random);
        if (packed.index(mask).isEmpty()) {
          alwaysPacked.remove(kind);
        }
        assertAgree(plan, reference, call(mask, random));
      }
    }
    return alwaysPacked;
  }

  private static void assertAgree(Plan plan, Plan reference, Map<String, Tensor> call) {
    try (Tensors actual = plan.run(call);
        Tensors expected = reference.run(call)) {
      Sketch.assertAgree(actual.asMap(), expected.asMap());
    }
  }

  private static Set<Masks> packable(String but) {
    Set<Masks> kinds = new TreeSet<>(List.of(Masks.ALL_ONES, Masks.RIGHT, Masks.LEFT, Masks.HOLES));
    kinds.removeIf(kind -> kind.name().equals(but));
    return kinds;
  }

  /**
   * Where a padded query sees no key, the original's NaN reaches every token, so it runs instead.
   */
  @ParameterizedTest
  @CsvSource({
    "LOWEST_FLOAT, 2,",
    "TEN_THOUSAND, 2,",
    "INFINITY, 2,",
    "ONE_IS_PADDING, 2,",
    "OF_A_RESHAPED_MASK, 2,",
    "SUBTRACTED, 2,",
    "FILLED, 2,",
    "CAUSAL, 2,",
    "CAUSAL_TABLE, 2,",
    "CAUSAL_INFINITY, 2, LEFT",
    "WINDOW, 0,",
    "RELATIVE, 0,"
  })
  void aBiasThatHidesThePaddingIsPacked(Bias bias, int packedAttentions, String but) {
    OnnxModel model = zeroed(MaskedEncoder.of(bias, Head.ROWS));

    assertThat(packed(model).model().model().graph().nodes())
        .filteredOn(node -> node.op().equals(PackedModel.ATTENTION))
        .hasSize(packedAttentions);
    assertThat(agreeing(model, true)).isEqualTo(packable(but));
  }

  @ParameterizedTest
  @CsvSource({
    "MEAN,",
    "MEAN_AS_PRODUCT,",
    "MAX,",
    "MAX_BY_ADDING,",
    "WEIGHTED,",
    "FIRST, LEFT",
    "LAST, RIGHT"
  })
  void poolingIsPackedUnasked(Head head, String but) {
    OnnxModel model = MaskedEncoder.of(Bias.LOWEST_FLOAT, head);

    assertThat(PACKER.paddedRows(model, samples(true)).outputs()).isEmpty();
    assertThat(agreeing(model, true)).isEqualTo(packable(but));
  }

  @ParameterizedTest
  @EnumSource(names = {"LABELS", "LENGTH_FIRST"})
  void rowsOfAnyTypeAndOrderAreZeroed(Head head) {
    OnnxModel model = MaskedEncoder.of(Bias.LOWEST_FLOAT, head);
    PaddedRows rows = PACKER.paddedRows(model, samples(true));
    Random random = new Random(3);
    Map<String, Tensor> call = call(Masks.RIGHT.make(SAMPLE, true, random), random);

    Sketch.assertAgree(
        Sketch.run(zeroed(model), call), rows.zeroedIn(Sketch.run(model, call), call));
    assertThat(agreeing(zeroed(model), true)).isEqualTo(packable(""));
  }

  @Test
  void fixedSizesArePackedToo() {
    List<Dim> dims = List.of(new Dim.Fixed(SAMPLE.dim(0)), new Dim.Fixed(SAMPLE.dim(1)));

    assertThat(agreeing(zeroed(MaskedEncoder.of(Bias.CAUSAL, Head.ROWS, dims)), false))
        .isEqualTo(packable(""));
  }

  @ParameterizedTest
  @CsvSource({
    "LOWEST_FLOAT, ROWS, has rows for padded tokens, true",
    "LOWEST_FLOAT, MEAN_OF_ALL, reads the rows of padded tokens, false",
    "LOWEST_FLOAT, MAX_BY_ZEROS_AND_HALVES, reads the rows of padded tokens, false",
    "LOWEST_FLOAT, RUNNING_SUM, reads the rows of padded tokens, false",
    "WEAK, MEAN, whose bias is up to -110, false",
    "FILLED_WEAKLY, MEAN, whose bias is up to -110, false",
    "OF_QUERIES_TOO, MEAN, gives NaN for padded tokens, false"
  })
  void paddingThatReachesAnOutputIsTheReasonNotToPack(
      Bias bias, Head head, String reason, boolean onlyOutputs) {
    assertThat(PACKER.pack(MaskedEncoder.of(bias, head), samples(true)))
        .isInstanceOfSatisfying(
            Packing.Declined.class,
            declined -> {
              assertThat(declined.reason()).contains(reason);
              assertThat(declined.onlyOutputs()).isEqualTo(onlyOutputs);
            });
  }

  @Test
  void onlyIndicesArePaddedBeforeTheFirstToken() {
    PackedModel packed = packed(MaskedEncoder.of(Bias.LOWEST_FLOAT, Head.FIRST));
    List<Size> grid = packed.model().sizes().get(MASK);

    assertThat(packed.model().sizes().values())
        .filteredOn(dims -> Size.product(dims).exactQuotient(Size.product(grid)).isPresent())
        .isNotEmpty()
        .allSatisfy(dims -> assertThat(Size.product(dims)).isEqualTo(Size.product(grid)));
  }

  @Test
  void anIndexListsTheRealTokens() {
    Tensor mask = Tensor.ofLongs(Shape.of(2, 3), 0, 1, 1, 1, 0, 1);
    TokenIndex index = TokenIndex.of(mask, new TokenMask(MASK, true, List.of(-1L))).orElseThrow();

    assertThat(index.rows().toLongs()).containsExactly(1, 2, 3, 5);
    assertThat(index.offsets().toLongs()).containsExactly(0, 2, 4);
    assertThat(index.places().toLongs()).containsExactly(-1, 0, 1, 2, -1, 3);
    assertThat(TokenIndex.of(mask, new TokenMask(MASK, true, List.of(0L)))).isEmpty();
    assertThat(TokenIndex.of(mask, new TokenMask(MASK, true, List.of(3L)))).isEmpty();
  }

  @Test
  void aBadIndexAtAPaddedPositionIsTheModelsError() {
    OnnxModel model = MaskedEncoder.of(Bias.LOWEST_FLOAT, Head.MEAN);
    Map<String, Tensor> call =
        Map.of(
            IDS, Tensor.ofLongs(Shape.of(1, 2), 1, MaskedEncoder.WORDS),
            MASK, Tensor.ofLongs(Shape.of(1, 2), 1, 0));

    try (Plan plan = build(model, samples(true)).plan()) {
      assertThatThrownBy(() -> plan.run(call))
          .isInstanceOf(BadInputException.class)
          .hasMessage(catchThrowable(() -> Sketch.run(model, call)).getMessage());
    }
  }

  @Test
  void aSavedPlanHoldsItsWeightsOnceAndOpensForEveryMask() throws IOException {
    OnnxModel model = MaskedEncoder.of(Bias.LOWEST_FLOAT, Head.MEAN);
    Candidate candidate = build(model, samples(true));
    candidate.plan().close();
    candidate.save(folder);

    assertThat(OnnxReader.read(folder.resolve("packed.onnx")).graph().initializers().values())
        .noneMatch(weight -> weight.dataType().isFloat() && weight.shape().rank() == 2);
    Random random = new Random(4);
    try (Plan plan = new PackedProvider().open(folder, Progress.NONE);
        Plan reference = Reference.open(Model.of(model))) {
      for (Masks kind : Masks.values()) {
        assertAgree(plan, reference, call(kind.make(Shape.of(2, 9), true, random), random));
      }
    }
  }
}
