package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Checks;
import io.lathe.internal.kernel.lower.Formula;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Places a formula's {@link Checks} in its code: the fewest guards with which no overflow can leave
 * it as a finite value. A guard turns an infinity into NaN, at the cost of one instruction.
 */
final class OverflowGuards {
  /** Functions whose value is infinite or NaN if any operand is. */
  private static final Set<String> CARRY_ALL = Set.of("add", "sub", "mul", "fma");

  /** Functions of which that holds for the first operand. */
  private static final Set<String> CARRY_FIRST =
      Set.of(
          "same neg abs div prelu swish hardswish mish gelu_tanh ceil floor round round_to_half sqrt log sin cos"
              .split(" "));

  private final List<Formula.Term> terms;
  private final boolean[] guarded;
  private final boolean[] infinite;
  private final boolean[] nan;

  /** Whether the formula's value is not finite whenever the term is not. */
  private final boolean[] carried;

  private final List<String> losses = new ArrayList<>();

  /** With {@code toNan}, the value must be NaN, as where an infinity could be the model's own. */
  OverflowGuards(Formula formula, boolean toNan) {
    this.terms = formula.terms();
    int count = terms.size();
    this.guarded = new boolean[count];
    this.infinite = new boolean[count];
    this.nan = new boolean[count];
    this.carried = new boolean[count];
    carried[count - 1] = formula.type().isFloat();
    for (int t = count - 1; t >= 0; t--) {
      if (carried[t] && terms.get(t) instanceof Formula.Apply apply) {
        for (int i = 0; i < apply.operands().size(); i++) {
          carried[apply.operands().get(i)] |= carries(apply, i);
        }
      }
    }
    for (int t = 0; t < count; t++) {
      boolean overflows = formula.checks().overflowing().contains(t);
      guarded[t] = overflows && toNan;
      infinite[t] = overflows && !toNan;
      nan[t] = formula.checks().covers(t);
      if (terms.get(t) instanceof Formula.Apply apply) {
        follow(t, apply);
      }
    }
  }

  private void follow(int t, Formula.Apply apply) {
    for (int i = 0; i < apply.operands().size(); i++) {
      int operand = apply.operands().get(i);
      if (infinite[operand] && (carries(apply, i) || apply.function().equals("where"))) {
        infinite[t] = true;
      } else if (infinite[operand] && !carried[operand]) {
        guarded[operand] = true;
      }
      if (apply.type().isFloat()) {
        nan[t] |= nan[operand];
      } else if (nan[operand] && !carried[operand]) {
        losses.add("op::isnan(t" + operand + ")");
      }
    }
  }

  private static boolean carries(Formula.Apply apply, int operand) {
    return apply.type().isFloat()
        && (CARRY_ALL.contains(apply.function())
            || (operand == 0 && CARRY_FIRST.contains(apply.function())));
  }

  /** Returns the code for a term, given that of its unguarded value. */
  String term(int position, String value) {
    return guarded[position] ? "op::nan_if_infinite(" + value + ")" : value;
  }

  /** Returns the condition that a comparison or a cast has swallowed a NaN; empty if none can. */
  String lost() {
    return String.join(" || ", losses);
  }
}
