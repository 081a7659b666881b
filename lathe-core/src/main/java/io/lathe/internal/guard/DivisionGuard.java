package io.lathe.internal.guard;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.onnx.LocalFunctions;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Makes an integer division that has no result an error. The processor would end the process for
 * it, or else a runtime would return some number.
 *
 * <p>ONNX has no assertion, but every runtime refuses a Reshape to another number of elements. So
 * the offending elements are counted, the count is reshaped to a square whose side is one more, and
 * the divisor is made to depend on that. The name of the Reshape tells what failed.
 */
public final class DivisionGuard {
  private static final Set<String> DIVISIONS = Set.of("Div", "Mod");
  private static final String PREFIX = "lathe.guard.";
  private static final Pattern FAILED =
      Pattern.compile(Pattern.quote(PREFIX) + "\\d+\\.(OVERFLOW|ZERO)<(.*?)>", Pattern.DOTALL);

  /** What can be wrong with the operands. */
  public enum Fault {
    OVERFLOW("divides the smallest integer by -1, and the result does not fit its type"),
    ZERO("divides an integer by zero");

    private final String text;

    Fault(String text) {
      this.text = text;
    }

    /** Returns the error to throw, which is the same whichever plan finds it. */
    public BadInputException in(String node) {
      return new BadInputException("node '" + node + "' " + text);
    }
  }

  private final Set<Fault> faults;
  private final Map<String, Tensor> constants = new LinkedHashMap<>();
  private final Set<String> taken = new HashSet<>();

  private DivisionGuard(Set<Fault> faults) {
    this.faults = faults;
  }

  /**
   * Returns the model with a check before each division that needs one, or itself if none does.
   *
   * @param faults those that the runtime does not report by itself
   */
  public static Model apply(Model model, Set<Fault> faults) {
    OnnxModel given = model.onnx();
    boolean hidden = LocalFunctions.operators(given).stream().anyMatch(DIVISIONS::contains);
    OnnxModel flat = hidden ? LocalFunctions.inline(given) : given;
    // Most models show without inference that they divide only floats, or by constants.
    return new DivisionGuard(faults)
        .guard(flat)
        .flatMap(_ -> new DivisionGuard(faults).guard(ShapeInference.infer(flat)))
        .map(Model::of)
        .orElse(model);
  }

  /** Returns the error of the check, if it is one that a runtime's message tells of. */
  public static Optional<BadInputException> explain(@Nullable String message) {
    Matcher failed = FAILED.matcher(String.valueOf(message));
    return failed.find()
        ? Optional.of(Fault.valueOf(failed.group(1)).in(failed.group(2)))
        : Optional.empty();
  }

  private Optional<OnnxModel> guard(OnnxModel model) {
    if (!Subgraphs.anyNode(model.graph(), DivisionGuard::divides)) {
      return Optional.empty();
    }
    // A model that a runtime has saved may have the names of an earlier guard.
    taken.addAll(Subgraphs.definitions(model.graph()));
    model.graph().nodes().forEach(node -> taken.addAll(Subgraphs.locals(node)));
    Graph graph = guard(model.graph(), null);
    if (constants.isEmpty()) {
      return Optional.empty();
    }
    constants.putAll(graph.initializers());
    return Optional.of(model.withGraph(graph.withInputs(graph.inputs(), constants)));
  }

  private static boolean divides(Node node) {
    return node.domain().isEmpty()
        && DIVISIONS.contains(node.op())
        && node.hasInput(0)
        && node.hasInput(1);
  }

  private Graph guard(Graph graph, @Nullable GuardedValues outer) {
    GuardedValues values = new GuardedValues(graph, outer);
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      nodes.add(
          divides(node)
              ? new Checks(node, values, nodes).guarded()
              : Subgraphs.map(node, body -> guard(body, values)));
    }
    return graph.withNodes(nodes);
  }

  /** Writes the nodes that go before one division. */
  private final class Checks {
    private final Node division;
    private final GuardedValues values;
    private final List<Node> nodes;
    private final String dividend;
    private final String divisor;
    private final @Nullable DataType type;

    Checks(Node division, GuardedValues values, List<Node> nodes) {
      this.division = division;
      this.values = values;
      this.nodes = nodes;
      this.dividend = division.input(0);
      this.divisor = division.input(1);
      this.type =
          values
              .type(dividend)
              .or(() -> values.type(divisor))
              .or(() -> values.type(division.output()))
              .orElse(null);
    }

    Node guarded() {
      if (values.isFloat(dividend)
          || values.isFloat(divisor)
          || values.isFloat(division.output())) {
        return division;
      }
      String checked = divisor;
      if (faults.contains(Fault.OVERFLOW) && mayOverflow()) {
        checked = refuse(Fault.OVERFLOW, op("And", isSmallest(), equal(divisor, -1)), checked);
      }
      if (faults.contains(Fault.ZERO) && type != null && values.mayHold(divisor, 0)) {
        checked = refuse(Fault.ZERO, equal(divisor, 0), checked);
      }
      return division.withInputs(List.of(dividend, checked));
    }

    /** Narrower integers are divided in 32 bits, where all their quotients fit. */
    private boolean mayOverflow() {
      return (type == null || isWide())
          && values.mayHold(divisor, -1)
          && LongStream.of(Integer.MIN_VALUE, Long.MIN_VALUE)
              .filter(smallest -> type == null || smallest == smallest())
              .anyMatch(smallest -> values.mayHold(dividend, smallest));
    }

    private boolean isWide() {
      return type == DataType.INT32 || type == DataType.INT64;
    }

    private long smallest() {
      return type == DataType.INT32 ? Integer.MIN_VALUE : Long.MIN_VALUE;
    }

    /** In any type, the smallest integer is the one negative number whose double is zero. */
    private String isSmallest() {
      if (type != null) {
        return equal(dividend, smallest());
      }
      String zero = constant(Tensor.of(Shape.of(), 0));
      return op(
          "And",
          op("Less", cast(dividend, DataType.FLOAT32), zero),
          op("Not", cast(op("Add", dividend, dividend), DataType.BOOL)));
    }

    private String equal(String value, long number) {
      return op(
          "Equal",
          type == DataType.INT64 ? value : cast(value, DataType.INT64),
          constant(Tensor.ofLongs(Shape.of(), number)));
    }

    /** Returns {@code value} under a name that is computed only if no element is {@code bad}. */
    private String refuse(Fault fault, String bad, String value) {
      Map<String, Attribute> toScalar = Map.of("keepdims", new Attribute.Int(0));
      String count =
          cast(add("", "ReduceSum", toScalar, cast(bad, DataType.FLOAT32)), DataType.INT64);
      // With one axis, OpenVINO would take the Reshape for one that does nothing, and drop it.
      String shape = op("Add", count, constant(Tensor.ofLongs(Shape.of(2), 1, 1)));
      String passed =
          add("." + fault + "<" + division.name() + ">", "Reshape", Map.of(), count, shape);
      String zero = add("", "ReduceSum", toScalar, passed);
      // After an Add the runtime still knows the divisor's shape beforehand.
      return type != null && isWide()
          ? op("Add", value, cast(zero, type))
          : op("Reshape", value, op("Add", op("Shape", value), zero));
    }

    private String cast(String value, DataType to) {
      return add("", "Cast", Map.of("to", new Attribute.Int(to.onnxCode())), value);
    }

    private String op(String op, String... operands) {
      return add("", op, Map.of(), operands);
    }

    private String add(
        String suffix, String op, Map<String, Attribute> attributes, String... operands) {
      String name = fresh() + suffix;
      nodes.add(new Node(name, "", op, List.of(operands), List.of(name), attributes));
      return name;
    }

    private String constant(Tensor value) {
      String name = fresh();
      constants.put(name, value);
      return name;
    }
  }

  private String fresh() {
    String name = PREFIX + taken.size();
    for (int next = taken.size(); !taken.add(name); next++) {
      name = PREFIX + next;
    }
    return name;
  }
}
