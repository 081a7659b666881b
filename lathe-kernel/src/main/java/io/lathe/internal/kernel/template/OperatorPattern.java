package io.lathe.internal.kernel.template;

import java.util.List;
import java.util.Locale;

/** What a template can say that it matches, with the constants and hooks that it then gets. */
public enum OperatorPattern {
  ELEMENTWISE("value", "TRANSPOSES"),
  /** An element-wise step that is read along one axis and written along another. */
  TRANSPOSE("value", "BATCH A B"),
  CONVOLUTION("input filter", Names.WINDOW + " C K GROUPS HALF PROLOGUE CONSTANT_FILTER"),
  POOLING("input", Names.WINDOW + " C COUNT_PADDING " + Names.COMBINE),
  REDUCTION("input", "LENGTH " + Names.COMBINE),
  SOFTMAX("input", "LOGARITHM"),
  NORMALIZATION("input", "CENTERED EPSILON"),
  RESIZE("input rows columns", "N C IN_H IN_W OUT_H OUT_W TAPS"),
  BATCHED_PRODUCT("left right", "BATCH M N DEPTH"),
  ATTENTION(
      "query key value bias", "BATCH HEADS QUERIES KEYS D DV SCALE CAUSAL ZERO_MASKED_ROWS HALF"),
  /** An operator that the template itself defines, which also names its operands and constants. */
  CUSTOM("", "");

  private static final class Names {
    static final String COMMON = "ROWS COLUMNS PLANAR CAPABILITY MULTIPROCESSORS MAX_SHARED";
    static final String COMBINE = "COMBINE SUM MEAN MAX MIN";
    static final String WINDOW =
        "N POINTWISE IN_H OUT_H KERNEL_H STRIDE_H DILATION_H PAD_H PAD_END_H"
            + " IN_W OUT_W KERNEL_W STRIDE_W DILATION_W PAD_W PAD_END_W";
  }

  private final String operands;
  private final String facts;

  OperatorPattern(String operands, String facts) {
    this.operands = operands;
    this.facts = (facts + " " + Names.COMMON).strip();
  }

  /** Returns its name in a header. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** Returns what a template can read, each through a hook of that name or through a pointer. */
  public List<String> operands() {
    return operands.isEmpty() ? List.of() : List.of(operands.split(" "));
  }

  /** Returns the names of its constants. */
  public List<String> facts() {
    return List.of(facts.split(" "));
  }
}
