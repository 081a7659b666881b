package io.lathe.internal.graph;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A graph with the versions that give its operators their meaning.
 *
 * @param opsets version by domain; the standard domain is the empty string
 * @param rest the file's other fields, such as its producer, metadata and functions
 */
public record OnnxModel(long irVersion, Map<String, Integer> opsets, Graph graph, Opaque rest) {
  public OnnxModel {
    opsets = Collections.unmodifiableMap(new LinkedHashMap<>(opsets));
  }

  /** Returns the version of the standard operators, or 0 if the model imports none. */
  public int opset() {
    return opsets.getOrDefault("", 0);
  }

  public OnnxModel withGraph(Graph changed) {
    return new OnnxModel(irVersion, opsets, changed, rest);
  }
}
