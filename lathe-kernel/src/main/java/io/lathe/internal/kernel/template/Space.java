package io.lathe.internal.kernel.template;

import io.lathe.error.BadInputException;
import io.lathe.internal.expression.Expression;
import io.lathe.internal.expression.Expression.Compiled;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The legal settings of a template's knobs for one operation. Where that has open sizes, these are
 * the settings that are legal at typical values of them.
 */
final class Space {
  private static final int MAX_VISITS = 2_000_000;
  private static final int MAX_POINTS = 100_000;
  private static final int MAX_THREADS = 1024;
  static final int MAX_MINOR_BLOCKS = 65535;
  private static final int MAX_THREADS_Z = 64;

  /**
   * Where a name's value is kept.
   *
   * @param level how many knobs must be set before it has one
   * @param open whether it is computed from an open size
   */
  private record Slot(int index, boolean real, int level, boolean open) {}

  /** A value to compute, or with no {@code slot} a constraint to check. */
  private record Statement(@Nullable Slot slot, Compiled value, String text) {}

  private final Template template;
  private final Match match;
  private final List<Header.Knob> knobs;
  private final SequencedMap<String, Slot> slots = new LinkedHashMap<>();
  private final Map<String, Expression> lets = new HashMap<>();
  private final List<List<Statement>> byLevel = new ArrayList<>();
  private final Map<Expression, Compiled> compiled = new ConcurrentHashMap<>();
  private final List<Point> points = new ArrayList<>();
  private int visits;

  /** What has stopped the setting that got furthest, and how many checks that one had passed. */
  private String obstacle = "";

  private long furthest = -1;

  private Space(Template template, Match match) {
    this.template = template;
    this.match = match;
    this.knobs = template.header().knobs();
    IntStream.rangeClosed(0, elementLevel()).forEach(_ -> byLevel.add(new ArrayList<>()));
    match.facts().forEach((name, value) -> define(name, value instanceof Float, 0, false));
    match.open().keySet().forEach(name -> define(name, false, 0, true));
    define(Header.INDEX, false, elementLevel(), false);
    for (Header.Rule rule : template.header().rules()) {
      switch (rule) {
        case Header.Knob knob -> define(knob.name(), false, knobs.indexOf(knob) + 1, false);
        case Header.Let(String name, Expression value) -> {
          Slot slot = define(name, compile(value).real(), level(value), isOpen(value));
          lets.put(name, resolved(value));
          byLevel.get(slot.level).add(new Statement(slot, compile(value), name));
        }
        case Header.Require(Expression condition, String text, boolean _) ->
            byLevel.get(level(condition)).add(new Statement(null, compile(condition), text));
      }
    }
  }

  /**
   * Returns the points that meet the header's constraints and the device's, in the knobs' order.
   */
  static List<Point> points(Template template, Match match, ToLongFunction<Size> typical) {
    return explored(template, match, typical).points;
  }

  /** Returns why there are no {@link #points}, if there are none. */
  static Optional<String> obstacle(Template template, Match match) {
    Space space = explored(template, match, Size::value);
    return space.points.isEmpty() ? Optional.of(space.obstacle) : Optional.empty();
  }

  private static Space explored(Template template, Match match, ToLongFunction<Size> typical) {
    Space space = new Space(template, match);
    double[] values = new double[space.slots.size()];
    match.facts().forEach((name, value) -> values[space.slot(name).index] = value.doubleValue());
    match
        .open()
        .forEach(
            (name, size) -> values[space.slot(name).index] = (double) typical.applyAsLong(size));
    if (match.open().keySet().stream().allMatch(template::takesOpen)) {
      space.visit(values, 0);
    }
    return space;
  }

  private int elementLevel() {
    return knobs.size() + 1;
  }

  private Slot define(String name, boolean real, int level, boolean open) {
    Slot slot = new Slot(slots.size(), real, level, open);
    slots.put(name, slot);
    return slot;
  }

  private Slot slot(String name) {
    return Objects.requireNonNull(slots.get(name), name);
  }

  private int level(Expression expression) {
    return expression.names().mapToInt(name -> slot(name).level).max().orElse(0);
  }

  private boolean isOpen(Expression expression) {
    return !match.open().isEmpty() && resolved(expression).names().anyMatch(n -> slot(n).open);
  }

  /** Puts in what is known of an open size before the call: a factor, and that it is not fixed. */
  private Expression resolved(Expression expression) {
    if (!(expression instanceof Expression.Apply(String function, List<Expression> operands))) {
      return expression;
    }
    if (operands.getFirst() instanceof Expression.Name(String name)) {
      Size size = match.open().get(name);
      if (function.equals("fixed")) {
        return new Expression.Literal(slot(name).open ? 0 : 1, false);
      }
      if (function.equals("lowest_bit") && size != null) {
        return new Expression.Literal((double) Long.lowestOneBit(size.knownFactor()), false);
      }
    }
    return new Expression.Apply(function, operands.stream().map(this::resolved).toList());
  }

  private Compiled compile(Expression expression) {
    return compiled.computeIfAbsent(
        expression,
        _ ->
            resolved(expression)
                .compile(
                    name -> {
                      int index = slot(name).index;
                      return new Compiled(values -> values[index], slot(name).real);
                    }));
  }

  /** Each constraint is checked as soon as its knobs are set, which cuts off whole branches. */
  private void visit(double[] values, int level) {
    if (++visits > MAX_VISITS || points.size() > MAX_POINTS) {
      throw new BadInputException(
          template + " has too many settings: narrow its knobs, or add a @require");
    }
    if (!run(values, level)) {
      return;
    }
    if (level == knobs.size()) {
      Point point = new Point(values.clone());
      point.fault().ifPresentOrElse(fault -> obstacle = fault, () -> points.add(point));
      furthest = Long.MAX_VALUE;
      return;
    }
    int index = slot(knobs.get(level).name()).index;
    for (long value : knobs.get(level).values()) {
      values[index] = (double) value;
      visit(values, level + 1);
    }
  }

  private boolean run(double[] values, int level) {
    int checks = 0;
    for (Statement statement : byLevel.get(level)) {
      checks++;
      if (statement.slot != null) {
        values[statement.slot.index] = statement.value.evaluate(values);
      } else if (!statement.value.holds(values)) {
        long reached = (long) level << Integer.SIZE | checks;
        if (reached > furthest) {
          furthest = reached;
          obstacle = "no setting gets past '@require " + statement.text + "'";
        }
        return false;
      }
    }
    return true;
  }

  /** One setting of all knobs, with all that follows from it. */
  final class Point {
    private final double[] values;
    private final Kernel.Grid grid;
    private final double estimate;

    private Point(double[] values) {
      Header header = template.header();
      this.values = values;
      this.grid =
          new Kernel.Grid(
              extent(header.grid()), extent(header.threads()), (int) whole(header.sharedBytes()));
      this.estimate = header.estimate().map(this::evaluate).orElse(Double.NaN);
    }

    private double evaluate(Expression expression) {
      return compile(expression).evaluate(values);
    }

    /** Returns an expression's value, or -1 if that is no integer that a kernel can count to. */
    long whole(Expression expression) {
      double value = evaluate(expression);
      return value == Math.rint(value) && Math.abs(value) <= Integer.MAX_VALUE ? (long) value : -1;
    }

    /** Returns an expression's value for all calls. */
    Size size(Expression expression) {
      return asSize(expression)
          .orElseThrow(
              () ->
                  new BadInputException(
                      template
                          + " computes a size with more than +, -, *, /, %, min, max and ceil_div"
                          + " from one that is known only at run time"));
    }

    private Optional<Size> asSize(Expression expression) {
      return isOpen(expression)
          ? new RunTimeValues(this::asSize, this::asConstant).of(resolved(expression))
          : Optional.of(Size.of(whole(expression)));
    }

    private Optional<Size> asSize(String name) {
      return Optional.ofNullable(match.open().get(name))
          .or(
              () ->
                  Optional.ofNullable(lets.get(name))
                      .filter(_ -> !slot(name).real)
                      .flatMap(this::asSize));
    }

    private Optional<Size> asConstant(Expression expression) {
      return isOpen(expression) || compile(expression).real()
          ? Optional.empty()
          : Optional.of(evaluate(expression))
              .filter(Double::isFinite)
              .map(value -> Size.of(value.longValue()));
    }

    /** Returns the value of an expression that the code is compiled for. */
    long constant(Expression expression) {
      Size size = size(expression);
      if (!size.isFixed()) {
        throw new BadInputException(
            template
                + " lets its threads, shared memory, alignment or packed weights depend on a size"
                + " that is known only at run time");
      }
      return size.value();
    }

    /** Returns the blocks along x, y and z. */
    List<Size> blocks() {
      Header header = template.header();
      header.threads().forEach(this::constant);
      constant(header.sharedBytes());
      return IntStream.range(0, 3)
          .mapToObj(i -> i < header.grid().size() ? size(header.grid().get(i)) : Size.ONE)
          .toList();
    }

    /** Returns the constraints that each call must meet, by the values of its symbols. */
    List<Predicate<ToLongFunction<String>>> conditions() {
      List<Predicate<ToLongFunction<String>>> conditions = new ArrayList<>();
      for (Header.Rule rule : template.header().rules()) {
        if (rule instanceof Header.Require(Expression condition, String _, boolean binding)
            && binding
            && asSize(condition).filter(Size::isFixed).isEmpty()) {
          Map<Integer, Size> read = new HashMap<>();
          resolved(condition)
              .names()
              .filter(name -> slot(name).open)
              .forEach(name -> read.put(slot(name).index, size(new Expression.Name(name))));
          Compiled compiled = compile(condition);
          conditions.add(
              symbols -> {
                double[] now = values.clone();
                read.forEach((index, size) -> now[index] = (double) size.evaluate(symbols));
                return compiled.holds(now);
              });
        }
      }
      return conditions;
    }

    /** Returns the facts and derived values that are computed from open sizes. */
    SequencedMap<String, Size> sizes() {
      SequencedMap<String, Size> sizes = new LinkedHashMap<>();
      slots.forEach(
          (name, slot) -> {
            if (slot.open && slot.level < elementLevel()) {
              asSize(name).ifPresent(size -> sizes.put(name, size));
            }
          });
      return sizes;
    }

    private Kernel.Extent extent(List<Expression> axes) {
      int[] sizes = {1, 1, 1};
      for (int i = 0; i < axes.size(); i++) {
        sizes[i] = (int) whole(axes.get(i));
      }
      return new Kernel.Extent(sizes[0], sizes[1], sizes[2]);
    }

    /** Returns why this setting cannot be launched. */
    private Optional<String> fault() {
      Kernel.Extent blocks = grid.blocks();
      Kernel.Extent threads = grid.threads();
      if (!blocks.isPositive() || Math.max(blocks.y(), blocks.z()) > MAX_MINOR_BLOCKS) {
        return Optional.of("@grid is not whole and positive, or is too large");
      }
      if (!threads.isPositive()
          || (double) threads.x() * threads.y() * threads.z() > MAX_THREADS
          || threads.z() > MAX_THREADS_Z) {
        return Optional.of("@threads is not a whole number from 1 to " + MAX_THREADS);
      }
      if (grid.sharedBytes() < 0 || grid.sharedBytes() > values[slot("MAX_SHARED").index]) {
        return Optional.of("@shared is not a whole number from 0 to MAX_SHARED");
      }
      return template.header().pointers().stream()
          .filter(pointer -> !canHave(pointer))
          .findFirst()
          .map(pointer -> "the pointer " + pointer.name() + " cannot be had as it is declared");
    }

    private boolean canHave(Header.Pointer pointer) {
      return switch (pointer) {
        case Header.Operand operand ->
            Pointers.canOffer(operand, whole(operand.alignment()), match);
        case Header.Packed packed -> whole(packed.count()) > 0 && Pointers.canPack(packed, match);
        case Header.Boxes boxes ->
            values[slot("CAPABILITY").index] >= 90
                && match.storage().bytes() <= 2
                && boxes.axes().stream().allMatch(axis -> whole(axis) > 0);
        case Header.Scratch scratch -> whole(scratch.count()) >= 0;
        case Header.Counters counters ->
            whole(counters.count()) >= 0 && whole(counters.count()) <= Buffer.Counters.COUNT;
      };
    }

    Kernel.Grid grid() {
      return grid;
    }

    /** Returns the header's guess at the time, or NaN if it makes none. */
    double estimate() {
      return estimate;
    }

    /** Returns the named value, for the id of a variant. */
    long value(String name) {
      return (long) values[slot(name).index];
    }

    /** Returns the facts, knobs and derived values that no open size enters. */
    SequencedMap<String, Number> constants() {
      SequencedMap<String, Number> constants = new LinkedHashMap<>();
      slots.forEach(
          (name, slot) -> {
            double value = values[slot.index];
            if (!slot.open
                && slot.level < elementLevel()
                && (slot.real || Double.isFinite(value))) {
              constants.put(name, slot.real ? (Number) (float) value : (Number) (long) value);
            }
          });
      return constants;
    }

    /** Returns a function from the position of a packed element to the values of its indices. */
    IntFunction<long[]> indices(List<Expression> indices) {
      double[] own = values.clone();
      int position = slot(Header.INDEX).index;
      List<Compiled> axes = indices.stream().map(Space.this::compile).toList();
      return element -> {
        own[position] = element;
        run(own, elementLevel());
        long[] result = new long[axes.size()];
        Arrays.setAll(result, axis -> (long) axes.get(axis).evaluate(own));
        return result;
      };
    }
  }
}
