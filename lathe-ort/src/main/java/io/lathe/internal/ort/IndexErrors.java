package io.lathe.internal.ort;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.plan.BadIndex;
import io.lathe.internal.plan.IndexWatch;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds the index behind a failed call. ONNX Runtime words that differently for each operator and
 * fusion, and often without the node, the index or the table's size.
 */
final class IndexErrors {
  private static final Pattern ABOUT_AN_INDEX = Pattern.compile("(?i)ind(ex|ice)");

  /** How Gather and ScatterElements put it. The last node named is the innermost. */
  private static final Pattern IN_FULL =
      Pattern.compile(
          ".*Name:'(.*?)': .*?idx=(-?\\d+) must be within the inclusive range .-?(\\d+),");

  private IndexErrors() {}

  /** Returns the error that every plan gives for the index at fault, or else {@code failure}. */
  static BadInputException explain(
      OnnxModel model, Map<String, Tensor> inputs, BadInputException failure) {
    String message = String.valueOf(failure.getMessage());
    if (!ABOUT_AN_INDEX.matcher(message).find()) {
      return failure;
    }
    // In the graph's order, so that what feeds a node holds no bad index itself.
    for (Node node : IndexWatch.doubtful(model.graph())) {
      IndexWatch watch = new IndexWatch(model, List.of(node));
      Optional<Map<String, Tensor>> shown =
          watch.alone().map(part -> evaluate(part, inputs)).orElse(Optional.of(Map.of()));
      try {
        shown.ifPresent(outputs -> watch.check(inputs, outputs));
      } catch (BadInputException found) {
        return found;
      }
    }
    // The values of a subgraph cannot be watched.
    Matcher told = IN_FULL.matcher(message);
    return told.find()
        ? BadIndex.of(told.group(1), Long.parseLong(told.group(2)), Long.parseLong(told.group(3)))
        : failure;
  }

  private static Optional<Map<String, Tensor>> evaluate(
      OnnxModel part, Map<String, Tensor> inputs) {
    Map<String, Tensor> read = new HashMap<>(inputs);
    read.keySet().retainAll(part.graph().inputs());
    try (Session session =
        Session.open(Model.of(part), SessionSettings.UNOPTIMIZED.withThreads(1))) {
      return Optional.of(session.run(read));
    } catch (BadInputException _) {
      return Optional.empty();
    }
  }
}
