package io.lathe.internal.pack;

import io.lathe.error.BadInputException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.rewrite.Generalization;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the padding of a model, and rewrites the model to do no work on it. */
public final class Packer {
  /** The first with Range, and with indices that count from the end. */
  private static final int OLDEST_OPSET = 11;

  private final Rewriter rewriter;

  public Packer(Rewriter rewriter) {
    this.rewriter = rewriter;
  }

  /** Whether a model is worth the analysis. This needs no shapes. */
  public static boolean mayHavePadding(OnnxModel model) {
    Graph graph = model.graph();
    return graph.inputs().size() > 1
        && !possibleMasks(graph).isEmpty()
        && (Transformers.mayHaveDecomposedAttention(model)
            || graph.nodes().stream().anyMatch(node -> node.is("Attention")));
  }

  /** Packs a model for calls like some, of which there is at least one, or says why it cannot. */
  public Packing pack(OnnxModel model, List<Map<String, Tensor>> calls) {
    Generalization open = rewriter.generalize(model, calls.stream().map(Packer::shapes).toList());
    return open.model()
        .map(each -> pack(Transformers.recognize(each)))
        .orElseGet(() -> new Packing.Declined(open.refusal().orElseThrow(), false));
  }

  private static Map<String, Shape> shapes(Map<String, Tensor> call) {
    return call.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, each -> each.getValue().shape()));
  }

  /** Packs what {@link Transformers#recognize} has made of a model, or says why it cannot. */
  public static Packing pack(OpenModel recognized) {
    Packing asWritten = pack(analyzed(recognized));
    if (asWritten.packed().isPresent()) {
      return asWritten;
    }
    return FilledScores.asBiases(recognized)
        .map(added -> pack(analyzed(added)))
        .filter(packing -> packing.packed().filter(Packer::hasPaddedAttention).isEmpty())
        .orElse(asWritten);
  }

  private static boolean hasPaddedAttention(PackedModel packed) {
    return packed.model().model().graph().nodes().stream().anyMatch(OpenGraph::isAttention);
  }

  private static Packing pack(OpenGraph flow) {
    if (flow.opset() < OLDEST_OPSET) {
      return new Packing.Declined("its opset is older than " + OLDEST_OPSET, false);
    }
    List<Packing> tried = new ArrayList<>();
    for (MaskedGraph graph : masks(flow)) {
      tried.add(new PackingRewrite(graph).run());
      if (tried.getLast().packed().isPresent()) {
        return tried.getLast();
      }
    }
    return tried.isEmpty()
        ? new Packing.Declined("no input hides the keys of an attention in a known form", false)
        : tried.getFirst();
  }

  /**
   * Returns the rows of a model's outputs that belong to padded tokens. The mask is the input that
   * hides keys from attention. In a model without one, it goes by its name or its use.
   *
   * @throws BadInputException if the model has no mask
   */
  public PaddedRows paddedRows(OnnxModel model, List<Map<String, Tensor>> calls) {
    List<Map<String, Shape>> shapes = calls.stream().map(Packer::shapes).toList();
    OpenGraph flow =
        analyzed(
            rewriter
                .generalize(model, shapes)
                .model()
                .map(Transformers::recognize)
                .map(open -> FilledScores.asBiases(open).orElse(open))
                .orElseGet(() -> sizedFor(model, shapes.getFirst())));
    List<MaskedGraph> masks = masks(flow);
    List<PaddedRows> found =
        (masks.isEmpty() ? evidentMasks(flow) : masks).stream().map(Packer::paddedRows).toList();
    return found.stream()
        .max(Comparator.comparingInt(rows -> rows.outputs().size()))
        .orElseThrow(
            () ->
                new BadInputException(
                    "padding cannot be ignored, as no input is a mask of [batch, length] that holds 0 and 1: the model takes "
                        + flow.graph().inputs()));
  }

  /**
   * Returns a model with the sizes that follow from one call's. Where those of an output do not,
   * the names that the file gives its axes tell.
   */
  private OpenModel sizedFor(OnnxModel model, Map<String, Shape> shapes) {
    OnnxModel fixed = Transformers.recognize(rewriter.fixShapes(model, shapes).model());
    Graph declared = model.graph();
    Map<Dim, Size> named = new HashMap<>();
    shapes.forEach(
        (input, shape) -> {
          List<Dim> dims = declared.type(input).flatMap(TensorType::dims).orElse(List.of());
          IntStream.range(0, dims.size())
              .filter(axis -> dims.get(axis) instanceof Dim.Symbol)
              .forEach(axis -> named.putIfAbsent(dims.get(axis), Size.of(shape.dim(axis))));
        });
    Map<String, List<Size>> sizes = new HashMap<>();
    for (String output : declared.outputs()) {
      declared
          .type(output)
          .flatMap(TensorType::dims)
          .ifPresent(
              dims -> sizes.put(output, dims.stream().map(dim -> size(dim, named)).toList()));
    }
    fixed
        .graph()
        .types()
        .forEach(
            (value, type) -> type.shape().ifPresent(s -> sizes.put(value, Dims.of(s).sizes())));
    return new OpenModel(fixed, sizes, List.of());
  }

  /** An axis of which nothing is known counts as one feature. */
  private static Size size(Dim dim, Map<Dim, Size> named) {
    return dim instanceof Dim.Fixed(long size) ? Size.of(size) : named.getOrDefault(dim, Size.ONE);
  }

  private static PaddedRows paddedRows(MaskedGraph graph) {
    Map<String, PaddedRows.Axes> outputs = new HashMap<>();
    for (String output : graph.flow().graph().outputs()) {
      if (graph.flow().producer(output).isPresent()) {
        graph
            .tokens()
            .layout(output)
            .flatMap(TokenLayout::plainAxes)
            .ifPresent(axes -> outputs.put(output, axes));
      }
    }
    return new PaddedRows(graph.mask().input(), graph.mask().zeroIsPadding(), outputs);
  }

  /**
   * A model may need no more of its mask than that it has as many elements as the ids. If no mask
   * shows, guards make it the shape of those inputs that it has the shape of in the samples.
   */
  private static OpenGraph analyzed(OpenModel model) {
    OpenGraph flow = new OpenGraph(model);
    List<Guard> ties = new ArrayList<>();
    for (String mask : matrices(flow).toList()) {
      for (String other : flow.graph().inputs()) {
        if (flow.hasDims(other) && flow.rank(other) >= 2) {
          List<Guard> same =
              Stream.of(0, 1)
                  .map(axis -> Guard.equal(flow.dims(mask).get(axis), flow.dims(other).get(axis)))
                  .filter(guard -> !guard.isProved())
                  .toList();
          if (same.stream().allMatch(guard -> holdsInSamples(guard, model))) {
            ties.addAll(same);
          }
        }
      }
    }
    return ties.isEmpty() || !masks(flow).isEmpty() ? flow : new OpenGraph(model.withGuards(ties));
  }

  private static boolean holdsInSamples(Guard guard, OpenModel model) {
    return !model.samples().isEmpty() && model.samples().stream().allMatch(guard::holds);
  }

  /** Token ids are no mask, even in a model that compares them with the padding's. */
  private static List<String> possibleMasks(Graph graph) {
    Map<String, InputRole> roles = Roles.of(graph);
    return graph.inputs().stream()
        .filter(input -> !graph.initializers().containsKey(input))
        .filter(input -> !(roles.get(input) instanceof InputRole.Index))
        .filter(
            input ->
                graph
                    .type(input)
                    .filter(type -> Fill.isInteger(type.dataType()) || type.dataType().isFloat())
                    .filter(type -> type.dims().map(dims -> dims.size() == 2).orElse(true))
                    .isPresent())
        .toList();
  }

  private static Stream<String> matrices(OpenGraph flow) {
    return possibleMasks(flow.graph()).stream()
        .filter(input -> flow.hasDims(input) && flow.rank(input) == 2)
        .filter(input -> !flow.dims(input).getLast().is(1));
  }

  /** Returns each input that lowers the bias of the keys that it marks, with the mark that does. */
  private static List<MaskedGraph> masks(OpenGraph flow) {
    return matrices(flow)
        .flatMap(input -> Stream.of(true, false).map(zero -> new TokenMask(input, zero, List.of())))
        .map(mask -> new MaskedGraph(flow, mask))
        .filter(
            graph ->
                flow.graph().nodes().stream()
                    .flatMap(node -> AttentionBias.of(node, graph).stream())
                    .anyMatch(AttentionBias::lowersPadding))
        .toList();
  }

  /** A mask of floats may be one to add, and one named after the padding may mark it with 1. */
  private static List<MaskedGraph> evidentMasks(OpenGraph flow) {
    Map<String, InputRole> roles = Roles.of(flow.graph());
    return matrices(flow)
        .filter(input -> roles.get(input) instanceof InputRole.Mask && !flow.type(input).isFloat())
        .filter(input -> !input.toLowerCase(Locale.ROOT).contains("pad"))
        .map(input -> new MaskedGraph(flow, new TokenMask(input, true, List.of())))
        .toList();
  }
}
