package io.lathe.internal.cuda.lower;

import io.lathe.internal.graph.Node;
import java.util.List;
import java.util.SequencedMap;

/**
 * A model lowered for one set of input shapes.
 *
 * @param free nodes that only name memory in another way, and so cost nothing
 */
public record Schedule(
    SequencedMap<String, View> inputs,
    SequencedMap<String, View> outputs,
    List<Step> steps,
    List<Node> free) {}
