package io.lathe.internal.kernel.template;

import static java.util.stream.Collectors.joining;

import io.lathe.error.BadInputException;
import io.lathe.internal.expression.Expression;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.MergeRole;
import io.lathe.internal.kernel.lower.MergedMatch;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.plan.Device;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a template's {@link Header}, and blames each fault on its line. */
final class HeaderParser {
  private static final Pattern DIRECTIVE = Pattern.compile("\\h*//+\\h*@(\\w+)(.*?)(//.*)?");
  private static final Pattern RANGE =
      Pattern.compile("(-?\\d{1,9}) *\\.\\. *(-?\\d{1,9})(?: +(doubling)| +by +([1-9]\\d{0,8}))?");
  private static final Pattern OPTION = Pattern.compile("\\G *(\\w+)(?:\\((.*?)\\)(?= +[a-z]|$))?");
  static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\w+)}");
  private static final String NAME = "([A-Za-z_]\\w*)";
  private static final String KEYWORDS =
      "matches merges defines attribute output runtime knob let require prefer grid threads shared pointer pack tensor scratch counters label estimate";

  /** Tags of documentation tools, which people's comments may carry. */
  private static final Set<String> FOREIGN =
      Set.of("author", "brief", "copyright", "date", "file", "license", "note", "see", "version");

  private static final int MAX_KNOB_VALUES = 4096;
  private static final Expression ONE = new Expression.Literal(1, false);

  private final Set<String> seen = new HashSet<>();
  private final Set<String> names = new TreeSet<>();

  /** The names that have a value only for an element of a packed constant. */
  private final Set<String> perElement = new HashSet<>(Set.of(Header.INDEX));

  private final Set<String> runTime = new TreeSet<>();
  private final List<Header.Rule> rules = new ArrayList<>();
  private final List<Header.Pointer> pointers = new ArrayList<>();
  private final Set<MergeRole> merges = EnumSet.noneOf(MergeRole.class);
  private @Nullable OperatorPattern pattern;
  private @Nullable CustomOperator definition;
  private List<Expression> grid = List.of(ONE);
  private List<Expression> threads = List.of(ONE);
  private Expression sharedBytes = new Expression.Literal(0, false);
  private Optional<String> label = Optional.empty();
  private Optional<Expression> estimate = Optional.empty();

  private HeaderParser() {}

  static Header parse(String file, String text, Device device) {
    HeaderParser parser = new HeaderParser();
    List<String> lines = text.lines().toList();
    boolean inCode = false;
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).replaceAll("\\h", " ");
      inCode |= line.contains("extern");
      Matcher directive = DIRECTIVE.matcher(line);
      try {
        if (directive.matches()) {
          parser.read(directive.group(1), directive.group(2).strip(), inCode);
        }
      } catch (BadInputException e) {
        throw new BadInputException("%s:%s: %s".formatted(file, i + 1, e.getMessage()));
      }
    }
    return parser.finish(file, device);
  }

  private Header finish(String file, Device device) {
    if (pattern == null) {
      throw new BadInputException(
          file
              + " has no line '// @matches PATTERN': start from 'lathe ops MODEL --scaffold TASK'");
    }
    if (device == Device.CUDA && !(seen.contains("grid") && seen.contains("threads"))) {
      throw new BadInputException(file + " needs '// @grid' and '// @threads' for its launch");
    }
    if (device == Device.CPU
        && (seen.contains("threads") || seen.contains("shared") || grid.size() > 1)) {
      throw new BadInputException(
          file
              + " is for the CPU, where the launch is '// @grid JOBS' alone: name it .cu for CUDA");
    }
    if (device == Device.CPU && !merges.isEmpty()) {
      throw new BadInputException(
          file + " is for the CPU, where steps are not merged: drop @merges");
    }
    if (device == Device.CPU && !runTime.isEmpty()) {
      throw new BadInputException(
          file + " is for the CPU, where all sizes are constants: drop @runtime");
    }
    return new Header(
        pattern,
        Optional.ofNullable(definition),
        merges,
        runTime,
        rules,
        pointers,
        grid,
        threads,
        sharedBytes,
        label,
        estimate);
  }

  private void read(String keyword, String text, boolean inCode) {
    if (!List.of(KEYWORDS.split(" ")).contains(keyword)) {
      if (inCode || FOREIGN.contains(keyword) || keyword.equals("param")) {
        return;
      }
      throw new BadInputException(
          "there is no @%s, only @%s".formatted(keyword, KEYWORDS.replace(" ", ", @")));
    }
    if (!seen.add(keyword)
        && keyword.matches("matches|merges|defines|output|grid|threads|shared|label|estimate")) {
      throw new BadInputException("there is already a @" + keyword);
    }
    if ((pattern == null) != keyword.matches("matches|defines")) {
      throw new BadInputException(
          pattern == null
              ? "@matches must come before @" + keyword
              : "a template has @matches or @defines, not both");
    }
    switch (keyword) {
      case "matches" -> matches(text);
      case "merges" -> Stream.of(text.split("[ ,]+")).forEach(this::merges);
      case "defines" -> declare(CustomOperator.parse(text));
      case "attribute", "output" -> {
        if (definition == null) {
          throw new BadInputException("@" + keyword + " needs a @defines before it");
        }
        declare(definition.with(keyword, text));
      }
      case "knob" -> knob(form(text, NAME + " *[=: ] *(.+)", "NAME VALUES"));
      case "let" -> let(form(text, NAME + " *= *(.+)", "NAME = EXPRESSION"));
      case "require" -> rules.add(new Header.Require(one(text), text, true));
      case "prefer" -> rules.add(new Header.Require(one(text), text, false));
      case "runtime" -> Stream.of(text.split("[ ,]+")).forEach(this::runTime);
      case "grid" -> grid = list(text, 3, false);
      case "threads" -> threads = list(text, 3, false);
      case "shared" -> sharedBytes = one(text);
      case "estimate" -> estimate = Optional.of(one(text));
      case "label" -> label(text);
      case "pointer" -> pointer(form(text, NAME + " *= *(\\w+)(.*)", "NAME = OPERAND OPTIONS"));
      case "tensor" -> tensor(form(text, NAME + " *= *(\\w+)\\((.+)\\)", "NAME = POINTER(AXES)"));
      case "pack" ->
          pack(
              form(text, NAME + "\\[(.+)] *= *(\\w+)\\((.+)\\)", "NAME[COUNT] = OPERAND(INDICES)"));
      default -> space(keyword, form(text, NAME + "\\[(.+)]", "NAME[COUNT]"));
    }
  }

  private static Matcher form(String text, String regex, String usage) {
    Matcher matcher = Pattern.compile(regex).matcher(text);
    if (!matcher.matches()) {
      throw new BadInputException("expected %s, but found '%s'".formatted(usage, text));
    }
    return matcher;
  }

  private void matches(String text) {
    pattern =
        Operations.pattern(text)
            .orElseThrow(
                () ->
                    new BadInputException(
                        "there is no pattern '%s', only %s"
                            .formatted(
                                text,
                                Operations.PATTERNS.stream()
                                    .map(OperatorPattern::label)
                                    .collect(joining(", ")))));
    names.addAll(pattern.facts());
  }

  private void merges(String word) {
    if (!Contraction.PATTERN.equals(pattern)) {
      throw new BadInputException("only a convolution has neighbours to merge");
    }
    List<String> labels = Stream.of(MergeRole.values()).map(MergeRole::label).toList();
    if (!labels.contains(word)) {
      throw new BadInputException(
          "there is no neighbour '%s', only %s".formatted(word, String.join(", ", labels)));
    }
    MergeRole role = MergeRole.valueOf(word.toUpperCase(Locale.ROOT));
    MergedMatch.facts(role).forEach(this::define);
    merges.add(role);
  }

  private void runTime(String name) {
    check(name, false);
    if (!rules.stream().allMatch(Header.Require.class::isInstance)) {
      throw new BadInputException("@runtime must come before each @knob and @let");
    }
    runTime.add(name);
  }

  private void declare(CustomOperator declared) {
    pattern = Custom.PATTERN;
    names.addAll(pattern.facts());
    declared.facts().stream()
        .skip(definition == null ? 0 : definition.facts().size())
        .forEach(this::define);
    definition = declared;
  }

  private List<String> operands() {
    return definition != null
        ? definition.inputs()
        : Stream.concat(
                Objects.requireNonNull(pattern).operands().stream(),
                merges.stream().flatMap(role -> MergedMatch.filter(role).stream()))
            .toList();
  }

  private void knob(Matcher knob) {
    String text = knob.group(2);
    Matcher range = RANGE.matcher(text);
    LongStream values;
    if (range.matches()) {
      long last = Long.parseLong(range.group(2));
      long step = range.group(4) == null ? 1 : Long.parseLong(range.group(4));
      boolean doubling = range.group(3) != null;
      if (doubling && Long.parseLong(range.group(1)) < 1) {
        throw new BadInputException("doubling must start above 0");
      }
      values =
          LongStream.iterate(
              Long.parseLong(range.group(1)), v -> v <= last, v -> doubling ? 2 * v : v + step);
    } else {
      form(text, "-?\\d{1,9}([ ,]+-?\\d{1,9}){0,200}", "integers, or A..B [by STEP | doubling]");
      values = Stream.of(text.split("[ ,]+")).mapToLong(Long::parseLong);
    }
    List<Long> list = values.limit(MAX_KNOB_VALUES + 1).boxed().toList();
    if (list.isEmpty() || list.size() > MAX_KNOB_VALUES) {
      throw new BadInputException("a knob needs from 1 to " + MAX_KNOB_VALUES + " values");
    }
    rules.add(new Header.Knob(define(knob.group(1)), list.stream().distinct().toList()));
  }

  private void let(Matcher let) {
    Expression value = list(let.group(2), 1, true).getFirst();
    if (value.names().anyMatch(perElement::contains)) {
      perElement.add(let.group(1));
    }
    rules.add(new Header.Let(define(let.group(1)), value));
  }

  private String define(String name) {
    if (name.equals(Header.INDEX) || !names.add(name)) {
      throw new BadInputException("the name " + name + " is taken");
    }
    return name;
  }

  private void label(String text) {
    PLACEHOLDER.matcher(text).results().forEach(name -> check(name.group(1), false));
    for (Header.Rule rule : rules) {
      if (rule instanceof Header.Knob knob && !text.contains("{" + knob.name() + "}")) {
        throw new BadInputException("the label must show the knob as {" + knob.name() + "}");
      }
    }
    label = Optional.of(text);
  }

  private void pointer(Matcher pointer) {
    Header.Arrangement arrangement = Header.Arrangement.DENSE;
    List<Integer> order = List.of();
    Expression alignment = ONE;
    boolean raw = false;
    String options = pointer.group(3).strip();
    Matcher option = OPTION.matcher(options);
    for (int end = 0; end < options.length(); end = option.end()) {
      String word = option.find() ? option.group(1) : options.substring(end);
      switch (word) {
        case "dense", "rows", "strided", "any" ->
            arrangement = Header.Arrangement.valueOf(word.toUpperCase(Locale.ROOT));
        case "raw" -> raw = true;
        case "align" -> alignment = one(Objects.toString(option.group(2), ""));
        case "order" -> order = order(Objects.toString(option.group(2), ""));
        default ->
            throw new BadInputException(
                "'%s' is none of dense, rows, strided, any, raw, align(N) and order(AXES)"
                    .formatted(word.strip()));
      }
    }
    if (raw && (!order.isEmpty() || !seen.add("raw"))) {
      throw new BadInputException("only one pointer can be raw, and only in its own order");
    }
    add(
        new Header.Operand(
            pointer.group(1), operand(pointer.group(2)), arrangement, order, alignment, raw));
  }

  private static List<Integer> order(String text) {
    form(text, "\\d( *, *\\d){0,9}", "axes such as order(1, 0)");
    List<Integer> axes = Stream.of(text.split(" *, *")).map(Integer::valueOf).toList();
    if (!IntStream.range(0, axes.size()).allMatch(axes::contains)) {
      throw new BadInputException("order(" + text + ") does not name each axis once");
    }
    return axes;
  }

  private void tensor(Matcher tensor) {
    String pointer = tensor.group(2);
    if (pointers.stream().noneMatch(p -> p instanceof Header.Operand && p.name().equals(pointer))) {
      throw new BadInputException("there is no @pointer '" + pointer + "' above");
    }
    List<Expression> axes = list(tensor.group(3), 15, false);
    if (axes.size() % 3 != 0) {
      throw new BadInputException("each axis needs a size, a stride and a box");
    }
    add(new Header.Boxes(tensor.group(1), pointer, axes));
  }

  private void pack(Matcher pack) {
    add(
        new Header.Packed(
            pack.group(1),
            one(pack.group(2)),
            operand(pack.group(3)),
            list(pack.group(4), 8, true)));
  }

  private void space(String keyword, Matcher space) {
    Expression count = one(space.group(2));
    add(
        keyword.equals("scratch")
            ? new Header.Scratch(space.group(1), count)
            : new Header.Counters(space.group(1), count));
  }

  private void add(Header.Pointer pointer) {
    String name = pointer.name();
    if (operands().contains(name)
        || name.matches("prologue|epilogue|store|p\\d+")
        || pointers.stream().anyMatch(other -> other.name().equals(name))) {
      throw new BadInputException("the name " + name + " is taken");
    }
    pointers.add(pointer);
  }

  private String operand(String name) {
    List<String> operands = operands();
    if (!operands.contains(name)) {
      throw new BadInputException(
          "there is no operand '%s', only %s".formatted(name, String.join(", ", operands)));
    }
    return name;
  }

  private Expression one(String text) {
    return list(text, 1, false).getFirst();
  }

  private List<Expression> list(String text, int most, boolean forElement) {
    List<Expression> expressions = Expression.parseList(text);
    if (expressions.size() > most) {
      throw new BadInputException(
          "this takes at most %s, not %s".formatted(most, expressions.size()));
    }
    expressions.stream().flatMap(Expression::names).forEach(name -> check(name, forElement));
    return expressions;
  }

  private void check(String name, boolean forElement) {
    if (perElement.contains(name) ? !forElement : !names.contains(name)) {
      throw new BadInputException(
          perElement.contains(name)
              ? name + " has a value only in the indices of a @pack"
              : "%s is not known here; there are %s".formatted(name, String.join(", ", names)));
    }
  }
}
