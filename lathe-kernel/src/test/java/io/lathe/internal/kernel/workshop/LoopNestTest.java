package io.lathe.internal.kernel.workshop;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashSet;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** How a task is shown: its loops, its formulas, its outline and its work. */
class LoopNestTest {
  private static Operation lower(Function<Net, String> body) {
    Net net = new Net(1);
    return net.build("net", body.apply(net)).lower(Style.ROW_MAJOR).steps().getFirst().operation();
  }

  private static String nest(Operation operation) {
    return LoopNest.of(Workshops.matches(operation).getFirst());
  }

  @Test
  void aConvolutionHasItsSizesAndItsEpilogue() {
    Operation conv =
        lower(n -> n.op("Relu", n.conv(n.input(1, 8, 10, 12), 6, 3, "group=2 strides=2,1")));

    assertThat(nest(conv))
        .isEqualTo(
            """
            // input[10][12][8] is float32[1,10,12,8]
            // filter[6][3][3][4] is constant float32[6,3,3,4]
            // epilogue(result) is, element by element:
            //     epilogue = relu(result + w1)
            // w1 is constant float32[1,1,1,6]
            // output is float32[1,5,12,6]

            for (int y = 0; y < 5; y++) {
              for (int x = 0; x < 12; x++) {
                for (int k = 0; k < 6; k++) {
                  float sum = 0;
                  for (int r = 0; r < 3; r++) {
                    for (int s = 0; s < 3; s++) {
                      const int h = y * 2 + r - 1;
                      const int w = x + s - 1;
                      if (h < 0 || h >= 10 || w < 0 || w >= 12) continue;
                      for (int c = 0; c < 4; c++) {
                        int channel = c;
                        channel += k / 3 * 4;
                        sum += input[h][w][channel] * filter[k][r][s][c];
                      }
                    }
                  }
                  output[y][x][k] = epilogue(sum);
                }
              }
            }
            """);
    assertThat(conv.outline()).isEqualTo("1x10x12x8 -> 6 3x3 stride=2,1 pad=1 groups=2");
    assertThat(Work.of(conv))
        .isEqualTo(new Work(OptionalLong.of(360 * (2 * 36 + 2)), 4 * (960 + 216 + 6 + 360)));
  }

  @Test
  void aProductIsThreeLoops() {
    Operation product = lower(n -> n.op("MatMul", n.input(5, 7), n.weight(1, 7, 3)));

    assertThat(nest(product))
        .endsWith(
            """
            for (int n = 0; n < 5; n++) {
              for (int k = 0; k < 3; k++) {
                float sum = 0;
                for (int c = 0; c < 7; c++) sum += input[n][c] * filter[k][c];
                output[n][k] = sum;
              }
            }
            """);
    assertThat(Work.of(product).floor(new Workshop.Roofline("", 1e6, 1e9))).isEqualTo(210);
    assertThat(Work.of(product).floor(new Workshop.Roofline("", 1e9, 4e6))).isEqualTo(35 + 21 + 15);
  }

  @Test
  void aFormulaKeepsItsOrderAndNamesWhatItReuses() {
    Operation chain =
        lower(
            n -> {
              String x = n.input(4, 8);
              String gap = n.op("Sub", x, n.op("Sub", x, n.input(4, 1)));
              return n.op("Div", n.op("Add", gap, x), n.op("Mul", gap, n.scalar(0.5f)));
            });

    assertThat(nest(chain))
        .contains("t1 = x1 - (x1 - x2)", "value = (t1 + x1) / (t1 * 0.5)", "x2 is float32[4,1]");
    assertThat(Work.of(chain)).isEqualTo(new Work(OptionalLong.of(5 * 32), 4 * (32 + 4 + 32)));
  }

  @Test
  void aLookupReadsOnlyTheRowsThatItIsGiven() {
    Operation lookup =
        lower(
            n ->
                n.op(
                    "Gather",
                    n.weight(1, 1000, 16),
                    n.input(Tensor.ofLongs(Shape.of(3), 1, 2, 3))));

    assertThat(nest(lookup)).contains("value = w1[x1]");
    assertThat(Work.of(lookup).bytes()).isEqualTo(2 * 3 * 16 * 4 + 3 * 8);
  }

  @Test
  void noNestKeepsAConstantsNameOrAnythingOfThreads() {
    Set<OperatorPattern> seen = new HashSet<>();
    for (ModelCase each : Cases.all()) {
      for (var step : each.lower(Style.FUSED).steps()) {
        Match match = Workshops.matches(step.operation()).getFirst();
        seen.add(match.pattern());
        assertThat(LoopNest.of(match).replace("INFINITY", ""))
            .as(each.name())
            .contains("output[")
            .doesNotContainPattern("\\b[A-Z][A-Z_]*\\b|lane|yield|op::");
      }
    }
    assertThat(seen)
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(Operations.PATTERNS.stream(), Operations.PRIMITIVES.stream()).toList());
  }
}
