package io.lathe.internal.rewrite;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.guard.Bfloat16;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Rewrites a model into standard ONNX that computes the same with less work. The same model always
 * gives the same result; surviving nodes keep their names, and unchanged weights are not copied.
 */
public final class Rewriter {
  /** Below this, operators broadcast and switch to training by attributes that no rule reads. */
  private static final int OLDEST_OPSET = 7;

  /** From this version on, an initializer need not be listed as an input. */
  private static final long IR_WITH_CONSTANTS = 4;

  /** Folding may add a tenth of the model's weights, and so many bytes more. */
  private static final long FILE_ALLOWANCE = 256L << 10;

  /** A model for one shape gains by holding its masks and position tables ready. */
  private static final long FIXED_SHAPE_ALLOWANCE = 64L << 20;

  private static final List<Rule> ALGEBRA =
      List.of(
          new FoldBatchNorm(),
          new FoldBias(),
          new FoldScale(),
          new FuseMatMulAdd(),
          new FoldPadIntoConv(),
          new FoldPadIntoPool());

  private static final List<Rule> FOR_DEVICE =
      Stream.concat(ALGEBRA.stream(), Stream.of(new IfToWhere())).toList();

  private final ConstantEvaluator evaluator;
  private final List<Rule> added;

  /**
   * A rewritten model, and how it came about.
   *
   * @param hits how often each rule applied, by rule name; rules that never did are left out
   */
  public record Result(OnnxModel model, Map<String, Integer> hits, List<Declined> declined) {
    public Result {
      hits = Collections.unmodifiableMap(new LinkedHashMap<>(hits));
      declined = List.copyOf(declined);
    }
  }

  /** A rewrite whose pattern is in the result, at the named node, and why it was not made. */
  public record Declined(String rule, String node, String reason) {}

  public Rewriter(ConstantEvaluator evaluator) {
    this(evaluator, List.of());
  }

  private Rewriter(ConstantEvaluator evaluator, List<Rule> added) {
    this.evaluator = evaluator;
    this.added = added;
  }

  /** Returns a rewriter that tries one more rule, after its own. */
  public Rewriter with(Rule rule) {
    return new Rewriter(evaluator, Stream.concat(added.stream(), Stream.of(rule)).toList());
  }

  /** Applies every rule. The result has the model's own signature. */
  public Result rewrite(OnnxModel model) {
    return run(model, rules(ALGEBRA), FILE_ALLOWANCE, true);
  }

  /**
   * Fixes the inputs' shapes, folds the shape arithmetic and applies every rule. An overridable
   * initializer becomes a required input if it is in the map, and a constant if it is not.
   *
   * @throws BadInputException if the model does not allow these shapes
   */
  public Result specialize(OnnxModel model, Map<String, Shape> inputShapes) {
    return run(withShapes(model, inputShapes), rules(ALGEBRA), FIXED_SHAPE_ALLOWANCE, false);
  }

  /** Does what {@link #specialize} does, and computes both branches of each cheap If. */
  public Result specializeForDevice(OnnxModel model, Map<String, Shape> inputShapes) {
    return run(withShapes(model, inputShapes), rules(FOR_DEVICE), FIXED_SHAPE_ALLOWANCE, false);
  }

  /**
   * Does what {@link #specializeForDevice} does, but leaves open each size that the model does.
   *
   * @param samples the shapes of some calls, which decide the guards; the first one says which
   *     overridable initializers are inputs. One that the model does not treat like the others may
   *     fail the guards.
   * @throws BadInputException if the model does not allow the first sample's shapes
   */
  public Generalization generalize(OnnxModel given, List<Map<String, Shape>> samples) {
    if (given.opset() < OLDEST_OPSET) {
      return Generalization.refused("its opset is older than " + OLDEST_OPSET);
    }
    if (samples.isEmpty()) {
      return Generalization.refused("there is no sample of its shapes");
    }
    OnnxModel model = Bfloat16.widened(withPlainConstants(withShapes(given, samples.getFirst())));
    return Generalizer.start(
        given.graph(), model, samples, openRules(), allowance(model, FIXED_SHAPE_ALLOWANCE));
  }

  /** Applies the rules of {@link #generalize} to a model that is open already. */
  public Generalization generalize(OpenModel open) {
    return Generalizer.run(open, openRules(), allowance(open.model(), FIXED_SHAPE_ALLOWANCE));
  }

  private List<Rule> openRules() {
    Stream<Rule> sizes = Stream.of(new FoldSizes(), new FoldRounding(), new ResolveAutoPad());
    return rules(Stream.concat(FOR_DEVICE.stream(), sizes).toList());
  }

  /** Does what {@link #specialize} does, but leaves each node that does real work as it is. */
  public Result fixShapes(OnnxModel model, Map<String, Shape> inputShapes) {
    return run(withShapes(model, inputShapes), rules(List.of()), FIXED_SHAPE_ALLOWANCE, false);
  }

  /**
   * Applies rules from another package. Nodes that they leave unread are dropped, and those that
   * they repeat are computed once.
   *
   * @param sameSignature whether outputs keep their declared types, or take the inferred ones
   */
  public static Result apply(OnnxModel model, List<Rule> rules, boolean sameSignature) {
    return run(model, tidied(rules), 0, sameSignature);
  }

  /**
   * Does the same for an open model, whose guards the rules may add to.
   *
   * @throws UnsupportedModelException if the sizes of a value in the result do not follow
   */
  public static OpenModel apply(OpenModel model, List<Rule> rules) {
    List<Rule> all = tidied(Stream.concat(Stream.of(new FoldSizes()), rules.stream()).toList());
    Generalization result = Generalizer.run(model, all, allowance(model.model(), 0));
    return result
        .model()
        .orElseThrow(() -> new UnsupportedModelException(result.refusal().orElseThrow()));
  }

  private static List<Rule> tidied(List<Rule> rules) {
    Stream<Rule> cleanUp =
        Stream.of(new RemoveDeadNode(), new RemoveIdentity(), new MergeDuplicateNodes());
    return Stream.concat(cleanUp, rules.stream()).toList();
  }

  private static long allowance(OnnxModel model, long more) {
    return more + model.graph().weightBytes() / 10;
  }

  private static Result run(
      OnnxModel given, List<Rule> rules, long allowance, boolean sameSignature) {
    if (given.opset() < OLDEST_OPSET) {
      return new Result(ShapeInference.infer(given), Map.of(), List.of());
    }
    OnnxModel model = Bfloat16.widened(withPlainConstants(given));
    Graph before = model.graph();
    GraphEditor editor = new GraphEditor(model, allowance(model, allowance), null);
    Driver.Log log = Driver.run(editor, rules);

    Graph after = editor.toGraph();
    Map<String, TensorType> types = new LinkedHashMap<>(after.types());
    for (String output : before.outputs()) {
      if (sameSignature || after.type(output).flatMap(TensorType::dims).isEmpty()) {
        before.type(output).ifPresent(type -> types.put(output, type));
      }
    }
    return new Result(model.withGraph(after.withTypes(types)), log.hits(), log.declined());
  }

  private List<Rule> rules(List<Rule> algebra) {
    return Stream.of(cleanUp(), algebra.stream(), added.stream()).flatMap(all -> all).toList();
  }

  private Stream<Rule> cleanUp() {
    return Stream.of(
        new RemoveDeadNode(),
        new LiftConstant(),
        new RemoveIdentity(),
        new RemoveDropout(),
        new RemoveNoOp(),
        new FoldShape(),
        new ScalarizeRange(),
        new FoldConstants(new NodeEvaluator(evaluator)),
        new InlineConstantIf(),
        new MergeDuplicateNodes());
  }

  /** Before IR 4 every initializer is listed as an input, yet no call can override one. */
  private static OnnxModel withPlainConstants(OnnxModel model) {
    if (model.irVersion() >= IR_WITH_CONSTANTS) {
      return model;
    }
    Graph graph = model.graph();
    List<String> inputs =
        graph.inputs().stream().filter(name -> !graph.initializers().containsKey(name)).toList();
    return new OnnxModel(
        IR_WITH_CONSTANTS,
        model.opsets(),
        graph.withInputs(inputs, graph.initializers()),
        model.rest());
  }

  private static OnnxModel withShapes(OnnxModel model, Map<String, Shape> shapes) {
    Graph graph = model.graph();
    Map<String, Tensor> initializers = new LinkedHashMap<>(graph.initializers());
    initializers.keySet().removeAll(shapes.keySet());
    List<String> inputs =
        graph.inputs().stream().filter(name -> !initializers.containsKey(name)).toList();
    // The parts of a container are no values of the graph, so their shapes fix nothing.
    Set<String> known = new HashSet<>(graph.inputs());
    Container.among(graph, inputs).forEach(each -> known.addAll(each.parts(shapes.keySet())));
    for (String name : shapes.keySet()) {
      if (!known.contains(name)) {
        throw new BadInputException("the model has no input '" + name + "'; it takes " + inputs);
      }
    }
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    for (String name : inputs) {
      if (Container.of(graph, name).isPresent()) {
        continue;
      }
      TensorType declared =
          graph
              .type(name)
              .orElseThrow(() -> new BadInputException("input '" + name + "' is not a tensor"));
      Shape shape =
          Optional.ofNullable(shapes.get(name))
              .or(declared::shape)
              .orElseThrow(
                  () ->
                      new BadInputException(
                          "input '" + name + "' (" + declared + ") needs a shape"));
      TensorType fixed = TensorType.of(declared.dataType(), shape);
      new Signature(List.of(new Port(name, declared, false)), List.of())
          .checkTypes(Map.of(name, fixed));
      types.put(name, fixed);
    }
    return model.withGraph(graph.withInputs(inputs, initializers).withTypes(types));
  }
}
