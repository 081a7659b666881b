package io.lathe.internal.mobile;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * A condition on which an accelerator takes a node.
 *
 * @param fault what is said of a node that does not meet it
 */
record SupportRule(String fault, Predicate<NodeContext> met) {
  static final SupportRule TWO_D = rank("not 2D", 4, 4);
  static final SupportRule ONE_OR_TWO_D = rank("neither 1D nor 2D", 3, 4);
  static final SupportRule WEIGHTS = constant("weights", 1, 2);
  static final SupportRule SECOND = constant("second operand", 1);
  static final SupportRule BOUNDS = constant("bounds", 1, 2, 3, 4);
  static final SupportRule DCR = attribute("mode", "DCR", "DCR");
  static final SupportRule CONSTANT_PADDING = attribute("mode", "constant", "constant");
  static final SupportRule PADS = constant("pads", 1, 2, 3);

  static final SupportRule FIXED_SHAPES =
      new SupportRule("shape not fixed", s -> s.operands().allMatch(i -> s.isFixed(i, 0)));

  static final SupportRule FIXED_IMAGE =
      new SupportRule("image size not fixed", s -> s.isFixed(0, 1));

  static final SupportRule LAST_AXIS =
      new SupportRule(
          "not along the last axis",
          s -> {
            long axis = s.node.intAttribute("axis", -1);
            return s.opset < 13 || axis == -1 || axis == s.rank(0) - 1;
          });

  static final SupportRule NO_CROPPING =
      new SupportRule("negative pads", s -> Arrays.stream(pads(s)).allMatch(pad -> pad >= 0));

  static final SupportRule PADS_LAST_TWO_AXES =
      new SupportRule("pads more than the last two axes", SupportRule::padsLastTwoAxes);

  static final SupportRule EVEN_SPLIT = new SupportRule("uneven parts", SupportRule::splitsEvenly);

  static SupportRule rank(String fault, int least, int most) {
    return new SupportRule(fault, s -> s.rank(0) >= least && s.rank(0) <= most);
  }

  static SupportRule axesAtMost(int most) {
    return new SupportRule(
        "more than " + most + " axes", s -> s.operands().allMatch(i -> s.rank(i) <= most));
  }

  static SupportRule constant(String what, int... operands) {
    return new SupportRule(
        what + " not constant", s -> IntStream.of(operands).allMatch(s::isConstant));
  }

  static SupportRule attribute(String key, String fallback, String... allowed) {
    return new SupportRule(
        key + " is not " + String.join(" or ", allowed),
        s -> List.of(allowed).contains(s.node.textAttribute(key, fallback)));
  }

  static SupportRule zero(String key) {
    return new SupportRule(key + " is not 0", s -> s.node.intAttribute(key, 0) == 0);
  }

  static SupportRule absent(String key) {
    return new SupportRule(key + " is set", s -> !s.node.attributes().containsKey(key));
  }

  static SupportRule type(int operand, DataType... types) {
    return new SupportRule(
        "not " + String.join(" or ", Arrays.stream(types).map(String::valueOf).toList()),
        s -> Arrays.stream(types).anyMatch(type -> s.has(operand, type)));
  }

  private static long[] pads(NodeContext pad) {
    return pad.constant(1)
        .map(Tensor::toLongs)
        .or(() -> pad.node.intsAttribute("pads"))
        .orElse(new long[0]);
  }

  private static boolean padsLastTwoAxes(NodeContext pad) {
    long[] pads = pads(pad);
    int count = pads.length / 2;
    int rank = pad.rank(0);
    return rank > 0
        && IntStream.range(0, count)
            .filter(i -> pads[i] != 0 || pads[count + i] != 0)
            .mapToLong(i -> pad.constant(3).map(axes -> axes.getLong(i)).orElse((long) i))
            .allMatch(axis -> Math.floorMod(axis, rank) >= rank - 2);
  }

  private static boolean splitsEvenly(NodeContext split) {
    long[] sizes =
        split
            .constant(1)
            .map(Tensor::toLongs)
            .or(() -> split.node.intsAttribute("split"))
            .orElse(new long[0]);
    List<Dim> dims = split.dims(0).orElse(List.of());
    return !dims.isEmpty()
        && Arrays.stream(sizes).distinct().count() <= 1
        && dims.get(Math.floorMod(split.node.intAttribute("axis", 0), dims.size()))
            instanceof Dim.Fixed(long size)
        && size % split.node.outputs().size() == 0;
  }
}
