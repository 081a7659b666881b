package io.lathe.internal.pack;

import io.lathe.internal.element.ValueRange;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a graph to work on real tokens alone, and so proves that it can: the rewrite gives up at
 * the first node or output that a padded token could reach.
 *
 * <p>Each node is written in every form that is possible, and what the outputs do not need is then
 * dropped. From the first attention that hides the padding, values have a packed form only. Such a
 * value is unpacked for a node that is not token-wise, if its padding is a known number, or if the
 * node provably makes no use of it.
 */
final class PackingRewrite implements TokenWiseNodes.Operands {
  /** Ends the rewrite, with the reason. */
  private static final class Obstacle extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Obstacle(String reason) {
      super(reason, null, false, false);
    }
  }

  private final MaskedGraph graph;
  private final OpenGraph flow;
  private final TokenFlow tokens;
  private final String rows;
  private final String offsets;
  private final String places;
  private final NodeWriter writer;
  private final Forms forms;
  private final TokenWiseNodes tokenWise;
  private final Set<String> packedOnly = new HashSet<>();
  private final Set<String> ofMask = new HashSet<>();
  private final Set<String> ofOtherInputs;
  private final List<Long> realPositions = new ArrayList<>();

  /** Why the first attention that was left as it is could not be packed. */
  private @Nullable String refusal;

  PackingRewrite(MaskedGraph graph) {
    this.graph = graph;
    this.flow = graph.flow();
    this.tokens = graph.tokens();
    Names names = new Names(flow.graph());
    this.rows = names.fresh("packed_rows");
    this.offsets = names.fresh("packed_offsets");
    this.places = names.fresh("packed_places");
    this.writer = new NodeWriter(flow.opset(), names, "packed");
    this.forms = new Forms(graph, writer, rows, places);
    this.tokenWise = new TokenWiseNodes(graph, writer, forms, this);
    this.ofOtherInputs = new HashSet<>(flow.graph().inputs());
    ofOtherInputs.remove(graph.mask().input());
    ofMask.add(graph.mask().input());
  }

  Packing run() {
    for (Node node : flow.graph().nodes()) {
      try {
        write(node);
      } catch (Obstacle e) {
        return new Packing.Declined(node + " " + e.getMessage(), false);
      }
    }
    if (packedOnly.isEmpty()) {
      return new Packing.Declined(
          Objects.requireNonNullElse(refusal, "no attention of its tokens hides the padding"),
          false);
    }
    List<String> unknown =
        flow.graph().outputs().stream()
            .filter(output -> isPackedOnly(output) && !graph.at(output, false).isNumber())
            .toList();
    if (!unknown.isEmpty()) {
      return new Packing.Declined(
          "output '%s' has rows for padded tokens".formatted(unknown.getFirst()),
          unknown.stream()
              .allMatch(v -> tokens.layout(v).flatMap(TokenLayout::plainAxes).isPresent()));
    }
    flow.graph().outputs().stream()
        .filter(this::isPackedOnly)
        .forEach(output -> writer.rename(padded(output), output));
    return new Packing.Packed(model());
  }

  private void write(Node node) {
    List<String> reads = Subgraphs.reads(node);
    if (reads.stream().anyMatch(ofOtherInputs::contains)) {
      ofOtherInputs.addAll(node.outputs());
    } else if (reads.stream().anyMatch(ofMask::contains)) {
      ofMask.addAll(node.outputs());
    }
    if (OpenGraph.isAttention(node)) {
      attention(node);
    } else if (reads.stream().noneMatch(packedOnly::contains)) {
      writer.add(node);
      // Integers are few, and their arithmetic may fail at a padded position.
      if (tokens.isTokenWise(node) && flow.type(TokenFlow.results(node).getFirst()).isFloat()) {
        tokenWise.write(node);
      }
    } else if (tokens.isTokenWise(node)) {
      tokenWise.write(node);
      packedOnly.addAll(TokenFlow.results(node));
    } else if (!pickPositions(node)) {
      List<String> inputs =
          IntStream.range(0, node.inputs().size()).mapToObj(i -> operand(node, i)).toList();
      Map<String, String> captures =
          Subgraphs.captures(node).stream().collect(Collectors.toMap(v -> v, this::padded));
      writer.add(Subgraphs.renameCaptures(node.withInputs(inputs), captures));
    }
  }

  private void attention(Node node) {
    AttentionBias bias = AttentionBias.of(node, graph).orElse(null);
    Optional<List<Long>> needs =
        bias != null && bias.hidesPadding() ? bias.keepsPaddingFinite() : Optional.empty();
    needs.ifPresent(realPositions::addAll);
    if (bias != null && needs.isEmpty() && refusal == null) {
      refusal = node + " " + bias.fault();
    }
    if (bias != null && needs.isPresent() && (bias.isPlain(false) || bias.isPlain(true))) {
      packedAttention(node, !bias.isPlain(false));
      return;
    }
    // With a bias of its own, such as one of relative positions, attention alone stays padded.
    TokenLayout result = tokens.layout(node.output()).orElse(null);
    boolean ofTokens =
        result != null
            && tokens.layout(node.input(0)).filter(queries -> queries.isLength(2)).isPresent()
            && (needs.isPresent() || isPackedOnly(node.input(0)));
    List<String> inputs =
        IntStream.range(0, node.inputs().size())
            .mapToObj(
                i ->
                    (i == 0 ? ofTokens : i < 3 && needs.isPresent())
                        ? unpacked(node.input(i), OptionalDouble.empty())
                        : padded(node.inputs().get(i)))
            .toList();
    if (result != null && ofTokens) {
      String attended = writer.copy(node, inputs).output();
      forms.definePacked(node.output(), forms.pack(attended, flow.dims(node.output()), result));
      packedOnly.add(node.output());
    } else {
      writer.add(node.withInputs(inputs));
    }
  }

  private void packedAttention(Node node, boolean causal) {
    List<String> inputs = new ArrayList<>();
    for (String operand : node.inputs().subList(0, 3)) {
      TokenLayout layout = tokens.layout(operand).orElseThrow();
      inputs.add(forms.regroup(packed(operand, layout), layout.features(), byHead(layout)));
    }
    inputs.add(offsets);
    Map<String, Attribute> attributes = new TreeMap<>();
    attributes.put("scale", new Attribute.Real(node.floatAttribute("scale", 1)));
    attributes.put("causal", new Attribute.Int(causal ? 1 : 0));
    Node attention =
        new Node(
            node.name(), node.domain(), PackedModel.ATTENTION, inputs, node.outputs(), attributes);
    TokenLayout result = tokens.layout(node.output()).orElseThrow();
    forms.definePacked(
        node.output(),
        forms.regroup(writer.copy(attention, inputs).output(), byHead(result), result.features()));
    packedOnly.add(node.output());
  }

  private static long[] byHead(TokenLayout layout) {
    long[] features = layout.features();
    long width = features[features.length - 1];
    return new long[] {Shape.of(features).size() / width, width};
  }

  /** Writes a node that takes the tokens at fixed positions, such as the first, if it is one. */
  private boolean pickPositions(Node node) {
    String value = node.hasInput(0) ? node.input(0) : "";
    if (!isPackedOnly(value) || !flow.hasDims(node) || graph.at(value, false).isNumber()) {
      return false;
    }
    TokenLayout layout = tokens.layout(value).orElseThrow();
    int axis = layout.axisOf(TokenLayout.Kind.LENGTH);
    Optional<long[]> positions = layout.isLength(axis) ? positions(node, axis) : Optional.empty();
    positions.ifPresent(
        all -> {
          Arrays.stream(all).forEach(realPositions::add);
          String picked =
              forms.unpack(packed(value, layout), layout, all, flow.dims(node.output()));
          writer.define(node.output(), "Identity", List.of(picked));
        });
    return positions.isPresent();
  }

  private Optional<long[]> positions(Node node, int axis) {
    if (node.is("Gather") && flow.axis(node, 0) == axis) {
      return flow.constant(node.input(1)).map(Tensor::toLongs).filter(all -> all.length > 0);
    }
    if (!node.is("Slice")) {
      return Optional.empty();
    }
    List<Size> others = new ArrayList<>(flow.dims(node.output()));
    Size count = others.set(axis, tokens.length());
    if (!count.isFixed() || count.is(0) || !others.equals(flow.dims(node.input(0)))) {
      return Optional.empty();
    }
    return flow.starts(node)
        .map(starts -> starts.get(axis))
        .map(start -> start.isFixed() ? start : start.minus(tokens.length()))
        .filter(Size::isFixed)
        .map(start -> LongStream.range(start.value(), start.value() + count.value()).toArray());
  }

  /**
   * Returns an operand of a node that is not token-wise, with any padding that the node ignores.
   */
  private String operand(Node node, int index) {
    String value = node.inputs().get(index);
    if (!isPackedOnly(value) || graph.at(value, false).isNumber() || !flow.hasDims(node)) {
      return padded(value);
    }
    if (node.is("MatMul") && graph.at(value, false).isFinite() && meetsZeros(node, index)) {
      return unpacked(value, OptionalDouble.of(0));
    }
    ValueRange padding = graph.at(value, false);
    int length = tokens.layout(value).orElseThrow().axisOf(TokenLayout.Kind.LENGTH);
    if (flow.axes(node).filter(axes -> axes.contains(length)).isPresent()) {
      ValueRange real = graph.at(value, true);
      if ((node.is("ReduceMax") && padding.high() <= real.low())
          || (node.is("Softmax") && padding.high() + MaskedRanges.UNDERFLOW <= real.low())) {
        return unpacked(value, OptionalDouble.of(padding.high()));
      }
      if (node.is("ReduceMin") && padding.low() >= real.high()) {
        return unpacked(value, OptionalDouble.of(padding.low()));
      }
    }
    return padded(value);
  }

  /**
   * Whether a product sums over an operand's tokens, with zeros for the padded ones in the other.
   */
  private boolean meetsZeros(Node product, int index) {
    TokenLayout left = tokens.layout(product.input(0)).orElse(null);
    TokenLayout right = tokens.layout(product.input(1)).orElse(null);
    return left != null
        && right != null
        && left.rank() == right.rank()
        && left.rank() > 2
        && left.isLength(left.rank() - 1)
        && right.isLength(right.rank() - 2)
        && left.axisOf(TokenLayout.Kind.BATCH) < left.rank() - 2
        && left.axes().subList(0, left.rank() - 2).equals(right.axes().subList(0, left.rank() - 2))
        && graph.at(product.input(1 - index), false).is(0);
  }

  @Override
  public String padded(String value) {
    if (!isPackedOnly(value)) {
      return value;
    }
    ValueRange padding = graph.at(value, false);
    if (!padding.isNumber()) {
      throw new Obstacle("reads the rows of padded tokens in '" + value + "'");
    }
    return unpacked(value, OptionalDouble.of(padding.low()));
  }

  private String unpacked(String value, OptionalDouble fill) {
    return forms.unpack(packed(value, tokens.layout(value).orElseThrow()), value, fill);
  }

  @Override
  public String packed(String value, TokenLayout layout) {
    TokenLayout own = tokens.layout(value).orElse(null);
    Optional<String> form = forms.packed(value);
    if (own != null && form.isPresent() && own.hasTokensLike(layout)) {
      return forms.regroup(form.get(), own.features(), layout.features());
    }
    return forms.pack(padded(value), flow.dims(value), layout);
  }

  @Override
  public boolean isPackedOnly(String value) {
    return packedOnly.contains(value);
  }

  @Override
  public boolean isOfMask(String value) {
    return ofMask.contains(value);
  }

  private PackedModel model() {
    Set<String> symbols = new HashSet<>();
    flow.model().sizes().values().forEach(dims -> dims.forEach(d -> symbols.addAll(d.symbols())));
    flow.model().guards().forEach(guard -> symbols.addAll(guard.symbols()));
    String count = "tokens";
    while (symbols.contains(count)) {
      count += "_";
    }
    TokenMask mask =
        new TokenMask(graph.mask().input(), graph.mask().zeroIsPadding(), realPositions);
    return new PackedModel(withIndexInputs(count), mask, rows, offsets, places, count);
  }

  private OpenModel withIndexInputs(String count) {
    Graph written = writer.neededIn(flow.graph());
    List<String> inputs = new ArrayList<>(written.inputs());
    inputs.addAll(List.of(rows, offsets, places));
    Map<String, TensorType> types = new LinkedHashMap<>(written.types());
    types.keySet().retainAll(inputs);
    types.put(rows, indexType(Size.symbol(count)));
    types.put(offsets, indexType(tokens.batch().plus(1)));
    types.put(places, indexType(tokens.batch(), tokens.length()));
    OpenModel padded = flow.model();
    Size all = tokens.batch().times(tokens.length());
    List<Guard> guards = new ArrayList<>(padded.guards());
    guards.add(Guard.atLeast(all, Size.symbol(count)));
    List<Map<String, Long>> samples = new ArrayList<>();
    for (Map<String, Long> sample : padded.samples()) {
      samples.add(new HashMap<>(sample));
      samples.getLast().put(count, all.evaluate(name -> Objects.requireNonNull(sample.get(name))));
    }
    OnnxModel model =
        padded
            .model()
            .withGraph(written.withInputs(inputs, written.initializers()).withTypes(types));
    return new OpenModel(model, Map.of(), guards, samples).withModel(model);
  }

  private static TensorType indexType(Size... sizes) {
    return TensorType.of(
        DataType.INT32,
        Stream.of(sizes)
            .<Dim>map(
                size ->
                    size.isFixed() ? new Dim.Fixed(size.value()) : new Dim.Symbol(size.toString()))
            .toList());
  }
}
