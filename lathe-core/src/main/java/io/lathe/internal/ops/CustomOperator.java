package io.lathe.internal.ops;

import io.lathe.error.BadInputException;
import io.lathe.internal.expression.Expression;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An operator that ONNX lacks, as a user's template declares it. Each of its nodes carries the
 * declaration as an attribute, so that shape inference, rewrites and bundles need nothing else.
 *
 * @param inputs the declaration's own names for them
 * @param lines the declaration, each line a keyword and its text
 */
public record CustomOperator(
    String domain,
    String op,
    List<String> inputs,
    List<Constant> constants,
    Output output,
    List<String> lines) {

  private static final String ATTRIBUTE = "lathe.declaration";

  /** So many axes of each tensor have a constant; those that it lacks are 1. */
  private static final int AXES = 8;

  private static final String RESULT = "OUT";
  private static final String NAME = "[A-Za-z_]\\w*";
  private static final Pattern SIGNATURE =
      Pattern.compile("(?:([\\w.-]+?)(?:\\.|::))?(\\w+) *\\((.*)\\)");
  private static final Pattern CONSTANT =
      Pattern.compile(
          "(\\w+)(?:\\[(\\w+)])?(?: +as +("
              + NAME
              + "))?(?: *= *(-?[\\d.]{1,18}(?:[eE][-+]?\\d{1,2})?)f?)?");
  private static final Pattern OUTPUT = Pattern.compile("(\\w+) *(?:\\[ *(\\.\\.\\. *,?)?(.*)])?");

  /**
   * An attribute, as a constant of the kernel.
   *
   * @param selector a position in a list, or a text with which to compare; empty for a number
   */
  public record Constant(
      String name, String attribute, String selector, Optional<Number> fallback) {
    Number of(Node node) {
      Attribute value = node.attributes().get(attribute);
      int index = selector.matches("\\d{1,9}") ? Integer.parseInt(selector) : Integer.MAX_VALUE;
      Number number =
          switch (value) {
            case Attribute.Int(long whole) when selector.isEmpty() -> whole;
            case Attribute.Real(float real) when selector.isEmpty() -> real;
            case Attribute.Ints(List<Long> all) when index < all.size() -> all.get(index);
            case Attribute.Reals(List<Float> all) when index < all.size() -> all.get(index);
            case Attribute.Text(String text) when !selector.isEmpty() ->
                text.equals(selector) ? 1L : 0L;
            case null ->
                fallback.orElseThrow(
                    () ->
                        new BadInputException(
                            "%s has no attribute '%s': give its @attribute a default"
                                .formatted(node, attribute)));
            default ->
                throw new BadInputException(
                    ("the attribute '%s' of %s does not give the number %s: write NAME for a number, NAME[0]"
                            + " for one in a list, and NAME[TEXT] to compare a text")
                        .formatted(attribute, node, name));
          };
      // A real default keeps an exporter's 2, for 2.0, from making divisions whole.
      return fallback.filter(Float.class::isInstance).isPresent()
          ? (Number) number.floatValue()
          : number;
    }
  }

  /**
   * The result's type and shape.
   *
   * @param like the input from which it takes whatever is not given
   * @param leading whether the sizes follow all but the last of that input's
   */
  public record Output(
      int like, Optional<DataType> type, boolean leading, Optional<List<Expression>> sizes) {}

  /**
   * Reads a signature such as {@code com.example.Gate(x, weight)}. Until {@link #with} says more,
   * the result is like the first input.
   */
  public static CustomOperator parse(String signature) {
    Matcher parts = match(SIGNATURE, signature, "DOMAIN.NAME(INPUT, ...)");
    List<String> inputs = List.of(parts.group(3).strip().split(" *, *", -1));
    String domain = Objects.toString(parts.group(1), "");
    if (domain.matches("|ai\\.onnx|io\\.lathe(\\..*)?")) {
      throw new BadInputException(
          "a custom operator needs a domain of its own, as in com.example." + parts.group(2));
    }
    inputs.forEach(input -> match(Pattern.compile("[A-Za-z]\\w*"), input, "a name for each input"));
    if (inputs.stream()
        .anyMatch(input -> input.matches("prologue|epilogue|store|row|column|v|[pt]\\d+"))) {
      throw new BadInputException(
          "no input can be named epilogue, prologue, store, row, column or v, or like p0 or t0");
    }
    Output output = new Output(0, Optional.empty(), false, Optional.empty());
    return new CustomOperator(
            domain, parts.group(2), inputs, List.of(), output, List.of("defines " + signature))
        .checked();
  }

  /** Adds a line whose keyword is {@code attribute} or {@code output}. */
  public CustomOperator with(String keyword, String text) {
    List<String> more = Stream.concat(lines.stream(), Stream.of(keyword + " " + text)).toList();
    if (keyword.equals("output")) {
      return new CustomOperator(domain, op, inputs, constants, output(text), more);
    }
    List<Constant> all = Stream.concat(constants.stream(), Stream.of(constant(text))).toList();
    return new CustomOperator(domain, op, inputs, all, output, more).checked();
  }

  private CustomOperator checked() {
    Set<String> seen = new HashSet<>();
    for (String name : facts()) {
      if (!seen.add(name)) {
        throw new BadInputException("the name " + name + " is taken");
      }
    }
    return this;
  }

  private static Constant constant(String text) {
    Matcher parts = match(CONSTANT, text, "NAME [as CONSTANT] [= DEFAULT]");
    String selector = Objects.toString(parts.group(2), "");
    String name = upper(parts.group(1) + (selector.isEmpty() ? "" : "_" + selector));
    try {
      Optional<Number> fallback =
          Optional.ofNullable(parts.group(4))
              .map(n -> n.matches("-?\\d+") ? (Number) Long.valueOf(n) : (Number) Float.valueOf(n));
      return new Constant(
          Objects.toString(parts.group(3), name), parts.group(1), selector, fallback);
    } catch (NumberFormatException e) {
      throw new BadInputException("'" + parts.group(4) + "' is not a number", e);
    }
  }

  private Output output(String text) {
    Matcher parts = match(OUTPUT, text, "INPUT or TYPE, and perhaps [SIZE, ...]");
    int like = inputs.indexOf(parts.group(1));
    Optional<DataType> type =
        Stream.of(DataType.values())
            .filter(t -> like < 0 && t.toString().equals(parts.group(1)))
            .findFirst();
    if (like < 0 && type.isEmpty()) {
      throw new BadInputException(
          "'%s' is neither an input (%s) nor a type such as float32 or int64"
              .formatted(parts.group(1), String.join(", ", inputs)));
    }
    Optional<List<Expression>> sizes =
        Optional.ofNullable(parts.group(3))
            .map(list -> list.isBlank() ? List.of() : Expression.parseList(list));
    List<String> known =
        facts().stream().filter(name -> !sizeNames(RESULT).contains(name)).toList();
    for (String name : sizes.orElse(List.of()).stream().flatMap(Expression::names).toList()) {
      if (!known.contains(name)) {
        throw new BadInputException(
            "%s is not known here; there are %s".formatted(name, String.join(", ", known)));
      }
    }
    return new Output(Math.max(like, 0), type, parts.group(2) != null, sizes);
  }

  private static Matcher match(Pattern pattern, String text, String usage) {
    Matcher matcher = pattern.matcher(text);
    if (!matcher.matches()) {
      throw new BadInputException("expected %s, but found '%s'".formatted(usage, text));
    }
    return matcher;
  }

  private static String upper(String name) {
    return name.toUpperCase(Locale.ROOT);
  }

  /** Returns the declaration that a node carries. */
  public static Optional<CustomOperator> of(Node node) {
    if (!(node.attributes().get(ATTRIBUTE) instanceof Attribute.Text(String text))) {
      return Optional.empty();
    }
    List<String[]> lines = text.lines().map(line -> (line + " ").split(" ", 2)).toList();
    CustomOperator declared = parse(lines.isEmpty() ? "" : lines.getFirst()[1].strip());
    for (String[] line : lines.subList(1, lines.size())) {
      declared = declared.with(line[0], line[1].strip());
    }
    return Optional.of(declared).filter(each -> each.defines(node));
  }

  public static boolean isDeclared(Node node) {
    return !node.domain().isEmpty() && node.attributes().containsKey(ATTRIBUTE);
  }

  public static boolean anyIn(OnnxModel model) {
    return model.graph().nodes().stream().anyMatch(CustomOperator::isDeclared);
  }

  public String name() {
    return domain + "." + op;
  }

  public boolean defines(Node node) {
    return node.domain().equals(domain) && node.op().equals(op);
  }

  /** Whether the other says the same, in whatever spelling. */
  public boolean agreesWith(CustomOperator other) {
    return name().equals(other.name())
        && inputs.equals(other.inputs)
        && output.equals(other.output)
        && Set.copyOf(constants).equals(Set.copyOf(other.constants));
  }

  /**
   * Returns a node of this operator with the declaration on it.
   *
   * @throws BadInputException if the node does not fit it
   */
  public Node mark(Node node) {
    List<String> given =
        node.inputs().reversed().stream().dropWhile(String::isEmpty).toList().reversed();
    if (given.size() != inputs.size() || given.contains("")) {
      throw new BadInputException(
          "%s has %s inputs, but its definition names %s: %s"
              .formatted(
                  node,
                  given.stream().filter(v -> !v.isEmpty()).count(),
                  inputs.size(),
                  String.join(", ", inputs)));
    }
    if (node.outputs().size() != 1) {
      throw new BadInputException(
          "%s has %s outputs, and a template can define only an operator with one"
              .formatted(node, node.outputs().size()));
    }
    constants.forEach(constant -> constant.of(node));
    return node.withInputs(given)
        .withAttribute(ATTRIBUTE, new Attribute.Text(String.join("\n", lines)));
  }

  /** Returns the names of the constants that its kernels get. */
  public List<String> facts() {
    return Stream.concat(
            Stream.concat(inputs.stream(), Stream.of(RESULT))
                .flatMap(tensor -> sizeNames(tensor).stream()),
            constants.stream().map(Constant::name))
        .toList();
  }

  /** Returns those constants for one node. */
  public SequencedMap<String, Size> sizes(List<List<Size>> operands, List<Size> result) {
    SequencedMap<String, Size> sizes = new LinkedHashMap<>();
    for (int i = 0; i < inputs.size(); i++) {
      sizes.putAll(sizes(inputs.get(i), operands.get(i)));
    }
    sizes.putAll(sizes(RESULT, result));
    return sizes;
  }

  /** Returns the other {@link #facts}, which a node's attributes give. */
  public SequencedMap<String, Number> attributes(Node node) {
    SequencedMap<String, Number> values = new LinkedHashMap<>();
    constants.forEach(constant -> values.put(constant.name, constant.of(node)));
    return values;
  }

  private static Set<String> sizeNames(String tensor) {
    return sizes(tensor, List.of()).keySet();
  }

  private static Map<String, Size> sizes(String tensor, List<Size> dims) {
    String prefix = upper(tensor) + "_";
    Map<String, Size> sizes = new LinkedHashMap<>();
    sizes.put(prefix + "RANK", Size.of(dims.size()));
    sizes.put(prefix + "SIZE", Size.product(dims));
    sizes.put(prefix + "ROWS", Size.product(leading(dims)));
    sizes.put(prefix + "COLUMNS", dims.isEmpty() ? Size.ONE : dims.getLast());
    for (int axis = 0; axis < AXES; axis++) {
      sizes.put(prefix + axis, axis < dims.size() ? dims.get(axis) : Size.ONE);
    }
    return sizes;
  }

  private static List<Size> leading(List<Size> dims) {
    return dims.subList(0, Math.max(dims.size() - 1, 0));
  }

  Operator rules() {
    return Operator.of(op, this::shape)
        .typed(call -> output.type.orElseGet(() -> call.type(output.like)));
  }

  private List<Size> shape(Call call) {
    if (output.sizes.isEmpty()) {
      return call.dims(output.like);
    }
    Map<String, Size> known = new HashMap<>();
    for (int i = 0; i < inputs.size(); i++) {
      int input = i;
      Undecided.attempt(() -> sizes(inputs.get(input), call.dims(input))).ifPresent(known::putAll);
    }
    Map<String, Number> numbers = new HashMap<>();
    known.forEach(
        (name, size) ->
            numbers.put(name, size.isFixed() ? (Number) size.value() : (Number) Double.NaN));
    constants.forEach(constant -> numbers.put(constant.name, constant.of(call.node())));
    return Stream.concat(
            output.leading ? leading(call.dims(output.like)).stream() : Stream.empty(),
            output.sizes.get().stream().map(size -> evaluate(size, known, numbers)))
        .toList();
  }

  /** Sums, products and quotients of sizes may stay open; any other size needs numbers. */
  private static Size evaluate(
      Expression size, Map<String, Size> known, Map<String, Number> numbers) {
    if (size instanceof Expression.Name(String name) && known.containsKey(name)) {
      return known.get(name);
    }
    Function<String, Number> number = name -> numbers.getOrDefault(name, Double.NaN);
    if (size.names().map(number).anyMatch(each -> Double.isNaN(each.doubleValue()))) {
      return Undecided.attempt(() -> open(size, known, numbers)).orElseGet(Unknowns::any);
    }
    double value =
        size.compile(
                name ->
                    new Expression.Compiled(
                        _ -> number.apply(name).doubleValue(), number.apply(name) instanceof Float))
            .evaluate(new double[0]);
    return value >= 0 && value == Math.rint(value) && value < Integer.MAX_VALUE
        ? Size.of((long) value)
        : Unknowns.any();
  }

  private static Size open(Expression size, Map<String, Size> known, Map<String, Number> numbers) {
    return switch (size) {
      case Expression.Literal(double value, boolean real) when !real -> Size.of((long) value);
      case Expression.Name(String name) when known.containsKey(name) -> known.get(name);
      case Expression.Name(String name) when numbers.get(name) instanceof Long whole ->
          Size.of(whole);
      case Expression.Apply(String function, List<Expression> operands)
          when operands.size() == 2 -> {
        Size a = open(operands.getFirst(), known, numbers);
        Size b = open(operands.getLast(), known, numbers);
        yield switch (function) {
          case "+" -> a.plus(b);
          case "-" -> a.minus(b);
          case "*" -> a.times(b);
          case "ceil_div" -> a.ceilDiv(b.value());
          case "/" ->
              Guard.atLeast(a, Size.ZERO).isProvedFromZero() && b.value() > 0
                  ? a.floorDiv(b)
                  : Unknowns.any();
          default -> throw new Undecided();
        };
      }
      default -> throw new Undecided();
    };
  }
}
