package io.lathe.langchain4j;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.langchain4j.BundleEmbeddingModel.Pooling;
import io.lathe.langchain4j.Tokenizer.Tokens;
import io.lathe.model.Port;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** Turns a batch of tokens into vectors, with a plan of a BERT-like model. */
final class TextEncoder {
  private static final String IDS = "input_ids";
  private static final String MASK = "attention_mask";
  private static final String TYPES = "token_type_ids";

  private final Plan plan;
  private final List<Port> inputs;
  private final Port output;
  private final Pooling pooling;
  private final boolean normalize;

  TextEncoder(Plan plan, Optional<String> outputName, Pooling pooling, boolean normalize) {
    this.plan = plan;
    this.pooling = pooling;
    this.normalize = normalize;
    inputs =
        plan.signature().inputs().stream()
            .filter(port -> !port.optional() || isKnown(port))
            .toList();
    // Without a mask, padding would change the vectors.
    if (!inputs.stream().allMatch(TextEncoder::isKnown)
        || !inputs.stream().map(Port::name).toList().containsAll(List.of(IDS, MASK))) {
      throw new BadInputException(
          "an embedding model takes %s, %s and perhaps %s, as integers of [batch, length], but this one takes %s"
              .formatted(IDS, MASK, TYPES, inputs));
    }
    List<Port> outputs = plan.signature().outputs();
    output =
        outputs.stream()
            .filter(port -> outputName.map(port.name()::equals).orElse(true))
            .findFirst()
            .filter(port -> port.type().dataType().isFloat())
            .orElseThrow(
                () ->
                    new BadInputException(
                        "the vectors must be a float output, and %s is none of %s"
                            .formatted(outputName.orElse("the first"), outputs)));
  }

  private static boolean isKnown(Port port) {
    return Set.of(IDS, MASK, TYPES).contains(port.name())
        && Set.of(DataType.INT64, DataType.INT32).contains(port.type().dataType())
        && port.type().dims().map(dims -> dims.size() == 2).orElse(true);
  }

  /** Returns the size that the model prescribes for an axis of its inputs. */
  OptionalInt fixed(int axis) {
    return inputs.stream()
        .flatMap(port -> port.type().dims().stream())
        .map(dims -> dims.get(axis))
        .filter(Dim.Fixed.class::isInstance)
        .mapToInt(dim -> Math.toIntExact(((Dim.Fixed) dim).size()))
        .findFirst();
  }

  List<float[]> encode(List<Tokens> texts, int rows, int length) {
    Map<String, Tensor> call = new HashMap<>();
    inputs.forEach(port -> call.put(port.name(), input(port, texts, rows, length)));
    try (Tensors outputs = plan.run(call)) {
      Tensor states = outputs.get(output.name());
      Shape shape = states.shape();
      boolean pooled = shape.rank() == 2;
      if (!(pooled || (shape.rank() == 3 && shape.dim(1) == length)) || shape.dim(0) != rows) {
        throw new BadInputException(
            "for %s texts of %s tokens, '%s' is %s: not a vector for each text or token"
                .formatted(rows, length, output.name(), shape));
      }
      float[] values = states.toFloats();
      int width = Math.toIntExact(shape.dim(shape.rank() - 1));
      List<float[]> vectors = new ArrayList<>();
      for (int row = 0; row < texts.size(); row++) {
        int count = pooled || pooling == Pooling.CLS ? 1 : texts.get(row).length();
        vectors.add(mean(values, row * (values.length / rows), count, width));
      }
      return vectors;
    }
  }

  /** A spare row repeats the first text, since attention over nothing is NaN in some models. */
  private static Tensor input(Port port, List<Tokens> texts, int rows, int length) {
    Tensor tensor = Tensor.zeros(port.type().dataType(), Shape.of(rows, length));
    for (int row = 0; row < rows; row++) {
      Tokens text = texts.get(row < texts.size() ? row : 0);
      for (int i = 0; i < text.length(); i++) {
        long value =
            switch (port.name()) {
              case IDS -> text.ids()[i];
              case TYPES -> text.types()[i];
              default -> 1;
            };
        long index = (long) row * length + i;
        if (tensor.dataType() == DataType.INT64) {
          tensor.data().setAtIndex(JAVA_LONG, index, value);
        } else {
          tensor.data().setAtIndex(JAVA_INT, index, (int) value);
        }
      }
    }
    return tensor;
  }

  private float[] mean(float[] values, int start, int count, int width) {
    float[] vector = new float[width];
    for (int token = 0; token < count; token++) {
      for (int i = 0; i < width; i++) {
        vector[i] += values[start + token * width + i];
      }
    }
    double squares = 0;
    for (float value : vector) {
      squares += (double) value * value;
    }
    if (!Double.isFinite(squares) || (normalize && squares == 0)) {
      throw new LatheException("the model gave a vector that is zero, infinite or NaN");
    }
    double divisor = normalize ? Math.sqrt(squares) : count;
    for (int i = 0; i < width; i++) {
      vector[i] = (float) (vector[i] / divisor);
    }
    return vector;
  }
}
