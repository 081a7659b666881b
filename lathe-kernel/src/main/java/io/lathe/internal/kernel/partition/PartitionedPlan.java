package io.lathe.internal.kernel.partition;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.util.CallGate;
import io.lathe.internal.util.Quantiles;
import io.lathe.internal.util.SharedCache;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * A model in parts, on the GPU and on ONNX Runtime. Only what the CPU reads or writes is copied. It
 * is divided for each set of shapes, because only then does its shape arithmetic fold away.
 */
public final class PartitionedPlan implements Plan {
  /** It keeps the parts of so many sets of shapes ready. */
  static final int MAX_ROUTES = 16;

  private static final int MAX_SAMPLES = 9;
  private static final long MEASURING_NANOS = 500_000_000;

  private final Model model;
  private final Signature signature;
  private final Accelerator gpu;
  private final CpuStages cpu;

  /** Runs the call whose parts cannot pass each other their values. */
  private final Stage lastResort;

  /** By the number of routes that come before in a call, so that none evicts its own successor. */
  private final Map<Integer, SharedCache<Key, Route>> routes = new ConcurrentHashMap<>();

  /** Calls share it, and closing takes it alone. */
  private final CallGate gate = new CallGate();

  private record Key(Model model, Map<String, Shape> shapes) {}

  /**
   * A call of the model, or of what is left of it.
   *
   * @param inputs those that are on the host
   * @param onGpu whether the caller takes the outputs on the GPU
   */
  private record Call(Map<String, Shape> shapes, Map<String, Tensor> inputs, boolean onGpu) {
    /** Returns the inputs that are on the host, with copies of those others that are needed. */
    Map<String, Tensor> onHost(Predicate<String> needed, DeviceValues values) {
      Map<String, Tensor> all = new HashMap<>(inputs);
      shapes.keySet().stream()
          .filter(needed)
          .forEach(input -> all.computeIfAbsent(input, values::fetch));
      return all;
    }
  }

  /** Takes over the accelerator, and closes it with the plan. */
  public PartitionedPlan(Model model, Accelerator gpu) {
    this(model, gpu, new CpuStages());
  }

  public PartitionedPlan(Model model, Accelerator gpu, CpuStages cpu) {
    this.cpu = cpu;
    this.model = model;
    this.signature = model.signature();
    this.gpu = gpu;
    this.lastResort = cpu.whole(model);
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public long repeatedCalls() {
    return gpu.repeatedCalls();
  }

  /** Prepares and returns those legs for these shapes that can be known without a call. */
  public List<Leg> prepare(Map<String, Shape> shapes) {
    Key key = new Key(model, Map.copyOf(shapes));
    return gate.call(() -> routes(0).use(key, () -> first(key.shapes), Route::legs));
  }

  /** Whether these shapes are among those that it keeps ready. */
  public boolean isPrepared(Map<String, Shape> shapes) {
    return routes(0).contains(new Key(model, shapes));
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return run(inputs, new ArrayList<>());
  }

  /** Runs a call, and adds to a list the legs that gave its answer. */
  public Tensors run(Map<String, Tensor> inputs, List<Leg.Timed> trace) {
    return gate.call(
        () -> {
          signature.check(inputs);
          try (DeviceValues onGpu = gpu.values()) {
            return answer(new Call(Schedule.shapes(inputs), inputs, false), trace, onGpu);
          }
        });
  }

  /**
   * Runs a call whose inputs are all on the GPU, with shapes that fit the signature. It returns
   * those outputs that no stage has left there.
   */
  public Tensors run(Map<String, Shape> shapes, DeviceValues onGpu) {
    return gate.call(() -> answer(new Call(shapes, Map.of(), true), new ArrayList<>(), onGpu));
  }

  /**
   * Returns the types of the outputs for inputs of these shapes.
   *
   * @throws UnsupportedModelException if an input or output is no array of numbers, or an output's
   *     shape depends on data
   */
  public SequencedMap<String, TensorType> outputTypes(Map<String, Shape> shapes) {
    Key key = new Key(model, Map.copyOf(shapes));
    Graph graph =
        gate.call(() -> routes(0).use(key, () -> first(key.shapes), Route::fixed)).graph();
    shapes.keySet().forEach(input -> exactType(graph, input));
    SequencedMap<String, TensorType> types = new LinkedHashMap<>();
    graph.outputs().forEach(output -> types.put(output, exactType(graph, output)));
    return types;
  }

  private static TensorType exactType(Graph graph, String value) {
    return graph
        .type(value)
        .filter(type -> type.shape().isPresent() && type.dataType() != DataType.STRING)
        .filter(_ -> Container.of(graph, value).isEmpty())
        .orElseThrow(
            () ->
                new UnsupportedModelException(
                    "'%s' is no array of numbers whose shape is known before the call, so call from the host"
                        .formatted(value)));
  }

  private Tensors answer(Call given, List<Leg.Timed> trace, DeviceValues onGpu) {
    Graph graph = model.onnx().graph();
    try (PartResults call = new PartResults(trace, onGpu)) {
      Map<String, Tensor> results;
      try {
        results = inParts(given, call);
      } catch (UnsupportedModelException e) {
        trace.clear();
        Part all = Route.onCpu(model.onnx(), String.valueOf(e.getMessage()));
        results = call.run(new Leg(all, lastResort), given.onHost(_ -> true, onGpu), Set.of());
      }
      return call.handOver(select(results, graph, graph.outputs(), onGpu));
    }
  }

  /** Returns the legs of a call, each with its median time over a few calls after the first. */
  public List<Leg.Timed> measure(Map<String, Tensor> inputs) {
    run(inputs).close();
    List<List<Leg.Timed>> traces = new ArrayList<>();
    long start = System.nanoTime();
    do {
      traces.add(new ArrayList<>());
      run(inputs, traces.getLast()).close();
    } while (traces.size() < MAX_SAMPLES && System.nanoTime() - start < MEASURING_NANOS);
    List<Leg.Timed> last = traces.getLast();
    // Random operators can send the same inputs another way.
    traces.removeIf(trace -> trace.size() != last.size());
    return IntStream.range(0, last.size())
        .mapToObj(
            i ->
                new Leg.Timed(
                    last.get(i).leg(),
                    Quantiles.median(traces.stream().mapToDouble(trace -> trace.get(i).millis()))))
        .toList();
  }

  private Map<String, Tensor> inParts(Call first, PartResults call) {
    Map<String, Tensor> results = new HashMap<>();
    Call arrived = first;
    Optional<Model> next = Optional.of(model);
    for (int depth = 0; next.isPresent(); depth++) {
      Model current = next.get();
      Call given = arrived;
      Supplier<Route> make =
          depth == 0 ? () -> first(given.shapes) : () -> later(current, given, call.onGpu());
      Map<String, Tensor> values = new HashMap<>();
      next =
          routes(depth)
              .use(
                  new Key(current, Map.copyOf(given.shapes)),
                  make,
                  route -> {
                    follow(route, given, values, results, call);
                    return route.rest();
                  });
      if (next.isPresent()) {
        arrived = passedOn(next.get().onnx().graph(), values, call.onGpu(), first.onGpu);
      }
    }
    return results;
  }

  /** Returns the call of what is left of a model, from the values so far. */
  private static Call passedOn(
      Graph rest, Map<String, Tensor> values, DeviceValues held, boolean onGpu) {
    Map<String, Tensor> onHost = select(values, rest, rest.inputs(), held);
    Map<String, Shape> shapes = new HashMap<>(Schedule.shapes(onHost));
    for (String input : rest.inputs()) {
      held.type(input)
          .flatMap(TensorType::shape)
          .ifPresent(shape -> shapes.putIfAbsent(input, shape));
    }
    return new Call(shapes, onHost, onGpu);
  }

  private Route first(Map<String, Shape> shapes) {
    return Route.of(gpu.specialize(model.onnx(), shapes), Optional.of(model), gpu, cpu);
  }

  private Route later(Model rest, Call given, DeviceValues onGpu) {
    Map<String, TensorType> types = new HashMap<>();
    given
        .shapes
        .keySet()
        .forEach(name -> onGpu.type(name).ifPresent(type -> types.put(name, type)));
    given.inputs.forEach((name, tensor) -> types.put(name, tensor.type()));
    types.keySet().removeAll(rest.onnx().graph().otherTypes().keySet());
    OnnxModel typed = rest.onnx().withGraph(rest.onnx().graph().withTypes(types));
    return Route.of(gpu.specialize(typed, given.shapes), Optional.empty(), gpu, cpu);
  }

  /** Adds what the legs compute to the values, and the model's outputs to the results too. */
  private static void follow(
      Route route,
      Call given,
      Map<String, Tensor> values,
      Map<String, Tensor> results,
      PartResults call) {
    Graph graph = route.fixed().graph();
    DeviceValues onGpu = call.onGpu();
    values.putAll(
        given.onHost(
            input -> route.readOnHost().contains(input) || graph.outputs().contains(input), onGpu));
    for (String output : graph.outputs()) {
      // An output that is an input or a constant must still belong to the caller.
      Optional.ofNullable(graph.initializers().get(output))
          .ifPresent(constant -> results.put(output, call.copy(output, constant)));
      present(values, graph, output)
          .forEach((name, input) -> results.put(name, call.copy(name, input)));
    }
    for (Leg leg : route.legs()) {
      Graph part = leg.part().model().graph();
      Map<String, Tensor> inputs = select(values, part, part.inputs(), onGpu);
      Set<String> kept = new HashSet<>();
      if (!leg.isOnCpu()) {
        part.inputs().forEach(name -> checkType(part, name, inputs, onGpu));
        kept.addAll(part.outputs());
        kept.removeIf(
            name ->
                route.readOnHost().contains(name)
                    || (!given.onGpu && graph.outputs().contains(name)));
      }
      values.putAll(call.run(leg, inputs, kept));
    }
    for (String output : graph.outputs()) {
      present(values, graph, output).forEach(results::putIfAbsent);
    }
  }

  /** Kernels are compiled for one shape, and would read or write past any other. */
  private static void checkType(
      Graph part, String name, Map<String, Tensor> onHost, DeviceValues onGpu) {
    Optional<TensorType> actual =
        Optional.ofNullable(onHost.get(name)).map(Tensor::type).or(() -> onGpu.type(name));
    if (actual.isPresent() && !part.type(name).equals(actual)) {
      throw new UnsupportedModelException(
          "'%s' turned out to be %s, which Lathe did not foresee".formatted(name, actual.get()));
    }
  }

  /** Returns the values with these names, but for those that are on the GPU alone. */
  private static Map<String, Tensor> select(
      Map<String, Tensor> values, Graph graph, List<String> names, DeviceValues onGpu) {
    Map<String, Tensor> selected = new LinkedHashMap<>();
    for (String name : names) {
      Map<String, Tensor> tensors = present(values, graph, name);
      if (tensors.isEmpty()
          && onGpu.type(name).isEmpty()
          && Container.of(graph, name).filter(Container::optional).isEmpty()) {
        throw new UnsupportedModelException("no part of the model computes '" + name + "'");
      }
      selected.putAll(tensors);
    }
    return selected;
  }

  /** Returns the tensors that stand for a value, which are several for a sequence or a map. */
  private static Map<String, Tensor> present(Map<String, Tensor> values, Graph graph, String name) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    for (String part : Container.partsOf(graph, name, values.keySet())) {
      tensors.put(part, Objects.requireNonNull(values.get(part)));
    }
    return tensors;
  }

  private SharedCache<Key, Route> routes(int depth) {
    return routes.computeIfAbsent(depth, _ -> new SharedCache<>(MAX_ROUTES, Route::close));
  }

  @Override
  public void close() {
    gate.close(
        () -> {
          routes.values().forEach(SharedCache::close);
          lastResort.close();
          gpu.close();
        });
  }
}
