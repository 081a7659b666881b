package io.lathe.internal.cuda.library;

import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Formula.Apply;
import io.lathe.internal.kernel.lower.Formula.Term;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Dims;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * An epilogue of the form that libraries fuse: {@code activation(result + bias + residual)}.
 *
 * @param bias one value for each output channel
 */
record StandardEpilogue(Optional<View> bias, Optional<View> residual, Activation activation) {
  static final StandardEpilogue NONE =
      new StandardEpilogue(Optional.empty(), Optional.empty(), Plain.IDENTITY);

  sealed interface Activation {}

  enum Plain implements Activation {
    IDENTITY,
    RELU,
    SIGMOID,
    SILU,
    GELU,
    GELU_TANH,
    TANH
  }

  record Clip(float low, float high) implements Activation {}

  boolean activates() {
    return activation != Plain.IDENTITY;
  }

  /** Returns this with a bias of zeros if it lacks one: cuDNN precompiles no fusion without. */
  StandardEpilogue withBias(long channels) {
    if (bias.isPresent() || equals(NONE)) {
      return this;
    }
    View zeros = View.constant(Tensor.zeros(DataType.FLOAT32, Shape.of(channels)), ElementType.F32);
    return new StandardEpilogue(Optional.of(zeros), residual, activation);
  }

  /** Returns a convolution's epilogue in this form, unless that would round a wide residual. */
  static Optional<StandardEpilogue> match(Contraction conv) {
    boolean narrow = conv.storage().isNarrow();
    return match(conv.epilogue())
        .filter(
            found -> found.residual.stream().allMatch(each -> !narrow || each.type().isNarrow()));
  }

  /** Returns the formula in this form, if all of it has this form. */
  static Optional<StandardEpilogue> match(Formula formula) {
    List<Term> terms = formula.terms();
    Deque<Integer> pending = new ArrayDeque<>();
    IntStream.range(0, terms.size())
        .filter(t -> terms.get(t) instanceof Apply)
        .forEach(pending::add);
    int value = terms.indexOf(new Formula.Result());
    Optional<View> bias = Optional.empty();
    Optional<View> residual = Optional.empty();
    while (!pending.isEmpty()
        && other(terms, pending.getFirst(), "add", value) instanceof Formula.Load(View view)) {
      if (bias.isEmpty() && isPerChannel(view)) {
        Layout channels = new Layout(Dims.of(view.dims().dim(-1)), List.of(view.layout().step(-1)));
        bias = Optional.of(new View(view.buffer(), view.start(), channels));
      } else if (residual.isEmpty() && !view.isConstant()) {
        residual = Optional.of(view);
      } else {
        return Optional.empty();
      }
      value = pending.removeFirst();
    }
    Optional<Activation> activation = activation(terms, List.copyOf(pending), value);
    return activation.isEmpty()
        ? Optional.empty()
        : Optional.of(new StandardEpilogue(bias, residual, activation.get()));
  }

  private static Optional<Activation> activation(List<Term> terms, List<Integer> rest, int value) {
    if (rest.isEmpty()) {
      return Optional.of(Plain.IDENTITY);
    }
    Apply first = (Apply) terms.get(rest.getFirst());
    boolean unary = first.operands().equals(List.of(value));
    if (rest.size() == 1 && unary) {
      return switch (first.function()) {
        case "relu" -> Optional.of(Plain.RELU);
        case "sigmoid" -> Optional.of(Plain.SIGMOID);
        case "gelu" -> Optional.of(Plain.GELU);
        case "gelu_tanh" -> Optional.of(Plain.GELU_TANH);
        case "tanh" -> Optional.of(Plain.TANH);
        default -> Optional.empty();
      };
    }
    if (rest.size() != 2) {
      return Optional.empty();
    }
    if (unary
        && first.function().equals("sigmoid")
        && other(terms, rest.getLast(), "mul", value).equals(first)) {
      return Optional.of(Plain.SILU);
    }
    if (other(terms, rest.getFirst(), "max", value) instanceof Formula.Real(float low)
        && other(terms, rest.getLast(), "min", rest.getFirst()) instanceof Formula.Real(float high)
        && low == 0
        && high > 0) {
      return Optional.of(new Clip(low, high));
    }
    return Optional.empty();
  }

  /** Returns what a commutative function combines {@code value} with; else the term itself. */
  private static Term other(List<Term> terms, int position, String function, int value) {
    Apply apply = (Apply) terms.get(position);
    int at = apply.operands().indexOf(value);
    return apply.function().equals(function) && at >= 0
        ? terms.get(apply.operands().get(1 - at))
        : apply;
  }

  private static boolean isPerChannel(View view) {
    return view.isConstant()
        && view.layout().runs(0, view.dims().rank() - 1).stream().allMatch(r -> r.step().is(0));
  }
}
