package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.assertDeclined;
import static io.lathe.internal.ort.Sketch.ops;
import static io.lathe.internal.ort.Sketch.with;
import static io.lathe.internal.ort.Sketch.withList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PadRulesTest {
  private static final String POOL = "fold-pad-into-pool";
  private static final String CONV = "fold-pad-into-conv";

  private final Sketch s = new Sketch(19, 1);
  private final String x = s.input(s.uniform(-2, 0.2, 1, 2, 6, 7));
  private final String amounts = s.longs(0, 0, 1, 0, 0, 0, 2, 1);

  private String conv(String input, Map<String, Attribute> attributes) {
    return s.op("Conv", attributes, input, s.weights(3, 2, 3, 3));
  }

  private static Map<String, Attribute> window(Map<String, Attribute> more) {
    Map<String, Attribute> attributes = new HashMap<>(withList("kernel_shape", 3, 3));
    attributes.putAll(more);
    return attributes;
  }

  @Test
  void zerosJoinTheConvsOwnPadding() {
    var result = s.rewritten(conv(s.op("Pad", x, amounts), withList("pads", 1, 2, 0, 1)));
    assertThat(ops(result)).containsExactly("Conv");
    assertThat(result.model().graph().nodes().getFirst().intsAttribute("pads").orElseThrow())
        .containsExactly(2, 2, 2, 2);
  }

  @Test
  void everyOpsetsFormOfPadIsRead() {
    String byAxes = s.op("Pad", x, s.longs(1, 0, 2, 3), "", s.longs(-1, 2));
    var valid = Map.<String, Attribute>of("auto_pad", new Attribute.Text("VALID"));
    assertThat(ops(s.rewritten(conv(byAxes, valid)))).containsExactly("Conv");

    Sketch old = new Sketch(10, 1);
    Map<String, Attribute> attributes = new HashMap<>(withList("pads", 0, 0, 1, 0, 0, 2));
    String signal = old.input(1, 2, 5);
    String w = old.weights(3, 2, 3);
    assertThat(ops(old.rewritten(old.op("Conv", old.op("Pad", attributes, signal), w))))
        .containsExactly("Conv");
    attributes.put("value", new Attribute.Real(1));
    assertDeclined(
        old.rewritten(old.op("Conv", old.op("Pad", attributes, signal), w)), CONV, "zeros");
  }

  @Test
  void padsThatAConvCannotStandForStay() {
    var reflect = Map.<String, Attribute>of("mode", new Attribute.Text("reflect"));
    var same = Map.<String, Attribute>of("auto_pad", new Attribute.Text("SAME_UPPER"));
    String zeros = s.op("Pad", x, amounts);
    assertDeclined(s.rewritten(conv(zeros, same)), CONV, "auto_pad");
    assertDeclined(s.rewritten(conv(zeros, Map.of()), zeros), CONV, "also used");
    Map.of(
            s.op("Pad", reflect, x, amounts), "zeros",
            s.op("Pad", x, amounts, s.scalar(1)), "zeros",
            s.op("Pad", x, amounts, s.overridable()), "zeros",
            s.op("Pad", x, s.longs(0, 0, -1, 0, 0, 0, 1, 0)), "crops",
            s.op("Pad", x, s.longs(1, 0, 1, 0, 0, 0, 1, 0)), "batch")
        .forEach((pad, reason) -> assertDeclined(s.rewritten(conv(pad, Map.of())), CONV, reason));
  }

  @Test
  void averagePoolCountsTheZeros() {
    String zeros = s.op("Pad", x, amounts);
    assertThat(ops(s.rewritten(s.op("AveragePool", window(Map.of()), zeros))))
        .containsExactly("AveragePool");
    String ownPads = s.op("AveragePool", window(withList("pads", 0, 1, 0, 0)), zeros);
    assertDeclined(s.rewritten(ownPads), POOL, "not its own padding");
    assertDeclined(
        s.rewritten(s.op("AveragePool", window(with("ceil_mode", 1)), zeros)), POOL, "ceil_mode");
    String narrow = s.op("AveragePool", withList("kernel_shape", 2, 2), zeros);
    assertDeclined(s.rewritten(narrow), POOL, "as wide as the kernel");
  }

  @Test
  void zerosBeforeMaxPoolStayUnlessNothingIsNegative() {
    assertDeclined(
        s.rewritten(s.op("MaxPool", window(Map.of()), s.op("Pad", x, amounts))), POOL, "maximum");
    String rectified = s.op("Pad", s.op("Relu", x), amounts);
    assertThat(ops(s.rewritten(s.op("MaxPool", window(Map.of()), rectified))))
        .containsExactly("Relu", "MaxPool");
  }

  @Test
  void minusInfinityJoinsMaxPoolUnlessIndicesOrDilationsShowIt() {
    String lowest = s.op("Pad", x, amounts, s.scalar(Float.NEGATIVE_INFINITY));
    List<String> pooled = s.op("MaxPool", 2, window(Map.of()), lowest);
    assertThat(ops(s.rewritten(pooled.getFirst()))).containsExactly("MaxPool");
    assertDeclined(s.rewritten(pooled.getLast()), POOL, "indices");
    String dilated = s.op("MaxPool", window(withList("dilations", 2, 2)), lowest);
    assertDeclined(s.rewritten(dilated), POOL, "dilated");
  }
}
