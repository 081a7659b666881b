package io.lathe.internal.ops;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Node;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WindowTest {
  private static Window window(String op, String attributes, long input, long kernel) {
    Node node = new Node("n", "", op, List.of("x"), List.of("y"), Notation.attributes(attributes));
    return Window.of(node, new long[] {input}, new long[] {kernel});
  }

  /** The rows with a negative pad, a dilated pool or ceil_mode are what ONNX Runtime computes. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Conv        | strides=[2] pads=[3,3]                 | 224 | 7 | 3  | 3 | 112
          Conv        | dilations=[2] pads=[0,1]               | 8   | 3 | 0  | 1 | 5
          Conv        | strides=[2] auto_pad=SAME_UPPER        | 8   | 3 | 0  | 1 | 4
          Conv        | strides=[2] auto_pad=SAME_LOWER        | 8   | 3 | 1  | 0 | 4
          Conv        | strides=[2] auto_pad=SAME_UPPER        | 8   | 1 | 0  | 0 | 4
          Conv        | strides=[4] auto_pad=SAME_UPPER        | 8   | 1 | -1 | 0 | 2
          AveragePool | strides=[5] auto_pad=SAME_LOWER        | 10  | 1 | -1 | 0 | 2
          MaxPool     | dilations=[2] auto_pad=SAME_UPPER      | 8   | 3 | 1  | 1 | 6
          MaxPool     | strides=[2] auto_pad=VALID ceil_mode=1 | 8   | 3 | 0  | 0 | 4
          MaxPool     | strides=[2] ceil_mode=1                | 2   | 3 | 0  | 0 | 1
          MaxPool     | strides=[2] pads=[1,1] ceil_mode=1     | 5   | 2 | 1  | 1 | 3
          """)
  void resolves(String op, String set, long input, long kernel, long begin, long end, long output) {
    Window window = window(op, set, input, kernel);
    assertThat(List.of(window.padsBegin()[0], window.padsEnd()[0], window.output()[0]))
        .containsExactly(begin, end, output);
  }

  @Test
  void refusesWhatHasNoGeometry() {
    assertThatThrownBy(() -> window("Conv", "strides=[0]", 8, 3))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("strides [0]");
    assertThatThrownBy(() -> window("MaxPool", "strides=[2]", 2, 3))
        .isInstanceOf(UnsupportedModelException.class);
  }
}
