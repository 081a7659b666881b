package io.lathe.internal.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RangedCallsTest {
  private static final Model TEXT = model("ids b s", "mask b s", "types b s");

  @TempDir Path folder;

  /** Takes integer inputs, each written as its name and its axes; ? has no name. */
  private static Model model(String... inputs) {
    GraphBuilder graph = new GraphBuilder(17);
    String last = "";
    for (String input : inputs) {
      String[] words = input.split(" ", -1);
      List<Dim> dims =
          Stream.of(words)
              .skip(1)
              .<Dim>map(
                  word ->
                      word.equals("?")
                          ? new Dim.Unknown()
                          : word.matches("\\d+")
                              ? new Dim.Fixed(Long.parseLong(word))
                              : new Dim.Symbol(word))
              .toList();
      last = graph.input(words[0], TensorType.of(DataType.INT64, dims));
    }
    return Model.of(ShapeInference.infer(graph.build(graph.op("Identity", last))));
  }

  private Case resolve(Model model, String fields) throws IOException {
    Path file = Files.writeString(folder.resolve("w.yaml"), "cases:\n- {" + fields + "}");
    return WorkloadFile.read(file).resolve(model, _ -> {}).getFirst();
  }

  private static List<Map<String, Tensor>> draws(Case ranged, int count) {
    return IntStream.range(0, count).mapToObj(ranged.ranged().orElseThrow()::draw).toList();
  }

  private static List<String> shapes(List<Map<String, Tensor>> calls, String input) {
    return calls.stream().map(call -> call.get(input).shape().toString()).toList();
  }

  private static long tokens(Map<String, Tensor> call) {
    return Arrays.stream(call.get("mask").toLongs()).sum();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ids b s;mask b s;types b s | ids: [1..8, 4..40]
          ids b s;mask b s;types b s | mask: 1..8x4..40
          ids a b;mask c d;types e f | ids: [1..8, 4..40]
          ids ? ?;mask ? ?;types ? ? | ids: [1..8, 4..40], mask: [1..8, 4..40], types: [1..8, 4..40]
          """)
  void idsMaskAndTypesMoveTogether(String inputs, String shapes) throws IOException {
    Case text = resolve(model(inputs.split(";", -1)), "shapes: {" + shapes + "}");
    List<Map<String, Tensor>> calls = draws(text, 64);
    assertThat(shapes(calls, "ids"))
        .isEqualTo(shapes(calls, "mask"))
        .isEqualTo(shapes(calls, "types"));
    assertThat(shapes(calls, "ids").stream().distinct()).hasSizeGreaterThan(50);
    assertThat(text.ranged().orElseThrow().ranges().values())
        .containsOnly(ShapeRange.parse("1..8x4..40"));
  }

  @Test
  void heightAndWidthVaryApartInTheirSteps() throws IOException {
    Case image = resolve(model("x 1 h w"), "shapes: {x: [1, 8..32:8, 8..32:8]}");
    assertThat(shapes(draws(image, 256), "x").stream().distinct())
        .hasSize(16)
        .contains("[1,8,32]", "[1,24,16]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"''", ", mask: [1, 4..39]"})
  void aDecodersMaskCoversItsCacheAndItsTokens(String mask) throws IOException {
    Model decoder = model("ids 1 seq", "cache 1 past_len 2", "mask 1 total_seq_len");
    Case step = resolve(decoder, "shapes: {ids: [1, 1..9], cache: [1, 3..30, 2]" + mask + "}");
    assertThat(draws(step, 32))
        .allSatisfy(
            call ->
                assertThat(call.get("mask").shape().dim(1))
                    .isEqualTo(call.get("ids").shape().dim(1) + call.get("cache").shape().dim(1)));
  }

  @Test
  void masksAreRaggedAndPaddedToTheLongestRow() throws IOException {
    Tensor mask = resolve(TEXT, "shapes: {ids: [8, 10..90]}").sample().get("mask");
    assertThat(mask.shape()).isEqualTo(Shape.of(8, 50));
    long[] all = mask.toLongs();
    long[] lengths =
        IntStream.range(0, 8)
            .mapToLong(r -> Arrays.stream(all, 50 * r, 50 * r + 50).sum())
            .toArray();
    assertThat(lengths).contains(50);
    assertThat(LongStream.of(lengths).distinct())
        .hasSizeGreaterThan(5)
        .allMatch(n -> n >= 1)
        .anyMatch(n -> n < 10);
    assertThat(all)
        .isEqualTo(
            IntStream.range(0, 400).mapToLong(i -> i % 50 < lengths[i / 50] ? 1 : 0).toArray());
  }

  @ParameterizedTest
  @CsvSource({"16, 40%, 640", "1, 0.25, 25", "16, 100%, 1600", "4, 10%, 40"})
  void theFillIsTheShareOfRealTokens(int rows, String fill, long tokens) throws IOException {
    Case exact = resolve(TEXT, "shapes: {ids: [" + rows + ", 100]}, fill: " + fill);
    assertThat(exact.ranged()).isEmpty();
    assertThat(tokens(exact.sample())).isCloseTo(tokens, within(tokens / 8));
  }

  @Test
  void fewDrawsFollowTheDistribution() throws IOException {
    Case text =
        resolve(
            TEXT,
            """
            shapes: {ids: [1..32, 8..512]}, distribution: [
              {weight: 75%, shapes: {ids: [1, 8..40]}},
              {weight: 25%, shapes: {ids: [30..32, 500..512]}, fill: 50%}]
            """
                .replace('\n', ' '));
    assertThat(text.sample().get("ids").shape()).isEqualTo(Shape.of(1, 24));
    assertThat(draws(text, 8))
        .filteredOn(call -> call.get("ids").shape().dim(0) > 1)
        .hasSize(2)
        .allSatisfy(
            call ->
                assertThat((double) tokens(call) / call.get("mask").shape().size())
                    .isCloseTo(0.5, within(0.02)));
  }

  @Test
  void providersGetBothEndsAndSizesBetweenInOrder() throws IOException {
    List<Map<String, Tensor>> spread =
        Case.spread(List.of(resolve(TEXT, "shapes: {ids: [1..32, 8..512]}")));
    assertThat(shapes(spread, "mask")).hasSize(6).startsWith("[1,8]").endsWith("[32,512]");
    assertThat(spread).extracting(call -> call.get("ids").shape().size()).isSorted();
    assertThat(Case.spread(List.of(resolve(TEXT, "shapes: {ids: [4, 8]}")))).isEmpty();
  }

  @Test
  void verificationGetsTheCornersAndOddSizes() throws IOException {
    Case text = resolve(TEXT, "shapes: {ids: [1..32, 8..512]}");
    assertThat(shapes(text.ranged().orElseThrow().probes(), "ids"))
        .containsExactly("[1,8]", "[32,512]", "[32,8]", "[1,512]", "[5,115]", "[13,367]");
  }

  @Test
  void aRealCallIsCutOrRepeatedAndItsOtherInputsFollow() {
    Map<String, Tensor> real =
        Map.of(
            "x", Tensor.ofLongs(Shape.of(2, 3), 1, 2, 3, 4, 5, 6),
            "y", Tensor.ofLongs(Shape.of(2, 1), 7, 8));
    CaseSpec spec =
        new CaseSpec("c", 1, real, Map.of()).over(Map.of("x", ShapeRange.parse("1..3x2..4")));
    RangedCalls calls = Case.resolve(spec, model("x a b", "y c d"), _ -> {}).ranged().orElseThrow();
    assertThat(calls.smallest().get("x").toLongs()).containsExactly(1, 2);
    assertThat(calls.largest().get("x").toLongs())
        .containsExactly(1, 2, 3, 1, 4, 5, 6, 4, 1, 2, 3, 1);
    assertThat(calls.largest().get("y").toLongs()).containsExactly(7, 8, 7);
    assertThat(calls.probes().getLast().get("x").toLongs()).containsExactly(1, 2, 3, 4, 5, 6);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          shapes: {ids: [32..1, 8]}                  | line 2: the range 32..1 runs backwards
          shapes: {ids: [1.., 8]}                    | as in [1..32, 8..512]
          shapes: {ids: [-1..4, 8]}                  | negative size
          shapes: {ids: [1, 8..30:8]}                | end the range at 24
          shapes: {ids: [1, 8..32:0]}                | at least 1
          shapes: {ids: [1..4]}                      | is given as [1..4], but the model takes
          shapes: {id: [1..4, 8]}                    | no input 'id'
          shapes: {k: [1..4]}                        | the model fixes it at 3
          shapes: {ids: [1..4, 8], mask: [1..5, 8]}  | axis 'b' is given 1..4 in 'ids' and 1..5 in 'mask'
          shapes: {ids: [1, 8]}, fill: 60            | such as 0.6 or 60%
          shapes: {ids: [1, 8]}, distribution: []    | needs a range
          shapes: {ids: [1..4, 8]}, distribution: [] | sum above 0
          shapes: {ids: [1..4, 8]}, distribution: [{shapes: {ids: [3..5, 8]}}] | not all among
          shapes: {ids: [1..4, 8]}, distribution: [{fill: 1}]                  | needs the shape of 'ids'
          shapes: {ids: [1..4, 8]}, inputs: w.yaml, outputs: w.yaml            | not for a range
          """)
  void aBadRangeIsNamed(String fields, String message) {
    assertThatThrownBy(() -> resolve(model("ids b s", "mask b s", "k 3"), fields))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }
}
