package io.lathe.internal.pack;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.LongStream;

/**
 * The rows of a model's outputs that belong to padded tokens. Reports hold this record.
 *
 * @param mask the input, of {@code [batch, length]}, that marks the padding
 * @param zeroIsPadding whether it does so with 0, as an attention mask does, or with other values
 * @param outputs those that have a row for each token
 */
public record PaddedRows(String mask, boolean zeroIsPadding, Map<String, Axes> outputs) {
  private static final int FIRST_OPSET_WITH_WHERE = 9;

  public PaddedRows {
    outputs = Collections.unmodifiableMap(new TreeMap<>(outputs));
  }

  /** Where an output has its tokens. If the two axes are one, it holds sequence after sequence. */
  public record Axes(int rank, int batch, int length) {
    /** Returns the position in the mask of the token that an element belongs to. */
    private long token(long element, Shape output, long maskLength) {
      long column = coordinate(element, output, length);
      return batch == length ? column : coordinate(element, output, batch) * maskLength + column;
    }

    private static long coordinate(long element, Shape shape, int axis) {
      for (int inner = shape.rank() - 1; inner > axis; inner--) {
        element /= shape.dim(inner);
      }
      return element % shape.dim(axis);
    }
  }

  /** Returns the model with zeros in those rows. Its own nodes stay as they are. */
  public OnnxModel zeroedIn(OnnxModel model) {
    if (model.opset() < FIRST_OPSET_WITH_WHERE) {
      throw new BadInputException(
          "padding cannot be ignored in a model of opset %s: convert it to opset %s or later"
              .formatted(model.opset(), FIRST_OPSET_WITH_WHERE));
    }
    Graph graph = model.graph();
    Names names = new Names(graph);
    Map<String, String> renames = new LinkedHashMap<>();
    outputs.keySet().forEach(output -> renames.put(output, names.fresh(output + "_with_padding")));
    NodeWriter writer = new NodeWriter(model.opset(), names, "ignore_padding");
    graph.nodes().forEach(node -> writer.add(NodeWriter.renamed(node, renames)));
    renames.forEach(
        (output, computed) -> {
          String real = isReal(Objects.requireNonNull(outputs.get(output)), writer);
          DataType type = graph.type(output).orElseThrow().dataType();
          List<String> operands = new ArrayList<>(List.of(real, computed));
          if (type != DataType.BOOL) {
            operands.add(writer.constant(Tensor.zeros(type, Shape.of())));
          }
          writer.define(output, type == DataType.BOOL ? "And" : "Where", operands);
        });
    return ShapeInference.infer(model.withGraph(writer.writtenInto(graph)));
  }

  private String isReal(Axes axes, NodeWriter writer) {
    String set = writer.cast(mask, DataType.BOOL);
    String real = zeroIsPadding ? set : writer.op("Not", set);
    if (axes.batch == axes.length) {
      real = writer.op("Reshape", real, writer.longs(-1));
    } else if (axes.batch > axes.length) {
      real = writer.transpose(real, 1, 0);
    }
    return writer.unsqueeze(
        real,
        LongStream.range(0, axes.rank).filter(a -> a != axes.batch && a != axes.length).toArray());
  }

  /** Returns copies of a call's outputs with zeros in those rows. */
  public Map<String, Tensor> zeroedIn(Map<String, Tensor> results, Map<String, Tensor> inputs) {
    Tensor marks = Objects.requireNonNull(inputs.get(mask));
    Map<String, Tensor> zeroed = new LinkedHashMap<>(results);
    outputs.forEach(
        (name, axes) -> zeroed.computeIfPresent(name, (_, each) -> zeroed(each, axes, marks)));
    return zeroed;
  }

  private Tensor zeroed(Tensor output, Axes axes, Tensor marks) {
    Tensor copy = output.copy();
    long width = output.dataType().byteSize(1);
    for (long i = 0; i < output.shape().size(); i++) {
      long token = axes.token(i, output.shape(), marks.shape().dim(1));
      if ((marks.getDouble(token) == 0) == zeroIsPadding) {
        copy.data().asSlice(i * width, width).fill((byte) 0);
      }
    }
    return copy;
  }
}
