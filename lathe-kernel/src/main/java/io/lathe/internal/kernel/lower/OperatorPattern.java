package io.lathe.internal.kernel.lower;

import java.util.List;
import java.util.stream.Stream;

/**
 * What a template can say that it matches, with the constants and hooks that it then gets.
 *
 * @param label its name in a header
 * @param operands what a template can read, each through a hook of that name or through a pointer
 * @param facts the names of its constants
 * @param hidesOverflow whether a right kernel can turn an infinity or a NaN into a number
 * @param loopNest what it computes, from which {@code lathe ops} writes loops and scaffolds
 */
public record OperatorPattern(
    String label,
    List<String> operands,
    List<String> facts,
    boolean hidesOverflow,
    String loopNest) {
  static final String COMBINE = "COMBINE SUM MEAN MAX MIN";
  static final String WINDOW =
      "N POINTWISE IN_H OUT_H KERNEL_H STRIDE_H DILATION_H PAD_H PAD_END_H"
          + " IN_W OUT_W KERNEL_W STRIDE_W DILATION_W PAD_W PAD_END_W";
  private static final String COMMON = "ROWS COLUMNS PLANAR CAPABILITY MULTIPROCESSORS MAX_SHARED";

  /** Takes names that spaces separate, and adds the constants that every pattern has. */
  OperatorPattern(
      String label, String operands, String facts, boolean hidesOverflow, String loopNest) {
    this(label, words(operands), words(facts + " " + COMMON), hidesOverflow, loopNest);
  }

  private static List<String> words(String text) {
    return Stream.of(text.split(" ", -1)).filter(word -> !word.isEmpty()).toList();
  }

  @Override
  public String toString() {
    return label;
  }
}
