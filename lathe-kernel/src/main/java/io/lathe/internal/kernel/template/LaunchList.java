package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Checks;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Dims;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Collects a variant's launches, with those that bring its operands into the form it needs. */
public final class LaunchList {
  /** Gives a device's kernel that writes a formula's value to a view. */
  public interface Copier {
    Launch copy(Formula value, View output);
  }

  private final List<Launch> launches = new ArrayList<>();
  private final Copier copier;

  public LaunchList(Copier copier) {
    this.copier = copier;
  }

  /** Returns a view of a formula's values: its own if that is acceptable, else a row-major copy. */
  public View stage(Formula value, Dims shape, ElementType type, Predicate<View> acceptable) {
    View own = value.asView().orElse(null);
    if (own != null && own.isConstant() && own.isFixed()) {
      return own.repacked(type);
    }
    if (own != null && own.type() == type && acceptable.test(own)) {
      return own;
    }
    View copy = View.temporary(type, shape);
    add(copier.copy(value, copy));
    return copy;
  }

  /** Returns a view's values in row-major order, on a 16-byte boundary and at a lasting address. */
  public View dense(View view, ElementType type) {
    return stage(
        Formula.of(view),
        view.dims(),
        type,
        own -> own.layout().isRowMajor() && own.startsAligned() && !own.isEdge());
  }

  /** Adds a pass that reports an overflow in an operand, for a kernel that would hide it. */
  public void scan(Formula operand) {
    List<View> loads = operand.loads();
    if (!operand.type().isFloat() || loads.stream().allMatch(View::isConstant)) {
      return;
    }
    Formula checked =
        operand.asView().map(view -> operand.with(Checks.of(0, view.type()))).orElse(operand);
    add(copier.copy(checked, Buffer.Status.hidden(loads.getFirst().dims())));
  }

  public LaunchList add(Launch launch) {
    launches.add(launch);
    return this;
  }

  public List<Launch> launches() {
    return List.copyOf(launches);
  }
}
