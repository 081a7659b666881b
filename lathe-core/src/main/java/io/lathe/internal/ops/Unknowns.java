package io.lathe.internal.ops;

import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** The symbols that inference makes up for what it does not know. Each is equal to itself alone. */
final class Unknowns {
  private static final String INTEGER = "?";
  private static final String AXIS = "#";
  private static final AtomicLong SERIAL = new AtomicLong();

  private Unknowns() {}

  /** Returns any integer at all. */
  static Size any() {
    return Size.symbol(INTEGER + SERIAL.incrementAndGet());
  }

  /**
   * Returns the size of one axis, which is never negative. Its name is a label to which no call is
   * held: two inputs may both call an axis {@code batch}, and give it two sizes.
   */
  static Size axis(Dim dim) {
    return switch (dim) {
      case Dim.Fixed(long size) -> Size.of(size);
      case Dim.Symbol(String label) -> Size.symbol(AXIS + SERIAL.incrementAndGet() + ":" + label);
      case Dim.Unknown _ -> Size.symbol(AXIS + SERIAL.incrementAndGet());
    };
  }

  static List<Size> axes(int rank) {
    return Stream.generate(() -> axis(new Dim.Unknown())).limit(rank).toList();
  }

  /** Returns the reverse of {@link #axis}. */
  static Dim label(Size size) {
    return size.isFixed()
        ? new Dim.Fixed(size.value())
        : size.asSymbol()
            .filter(name -> name.startsWith(AXIS) && name.contains(":"))
            .<Dim>map(name -> new Dim.Symbol(name.substring(name.indexOf(':') + 1)))
            .orElseGet(Dim.Unknown::new);
  }

  /** Returns what holds of a size that is either one or the other. */
  static Size either(Size a, Size b) {
    if (a.equals(b)) {
      return a;
    }
    return label(a) instanceof Dim.Symbol name && name.equals(label(b)) ? axis(name) : any();
  }

  /** Whether a symbol may stand for a negative number. */
  static boolean isInteger(String symbol) {
    return symbol.startsWith(INTEGER);
  }

  static boolean isMadeUp(String symbol) {
    return symbol.startsWith(INTEGER) || symbol.startsWith(AXIS);
  }
}
