package io.lathe.internal.inspect;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.inspect.NodeMeasure.Kind;
import io.lathe.internal.inspect.NodeMeasure.Reading;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What {@code lathe profile --json} or {@code lathe numerics --json} printed.
 *
 * @param nodes the names of the nodes of the model that was measured
 */
public record MeasureFile(Path path, Set<String> nodes, List<NodeMeasure> measures) {
  private static final int SCHEMA = 1;
  private static final long MAX_BYTES = 256L << 20;

  public static MeasureFile profile(Path path) {
    return UserFiles.read(
        path,
        () -> {
          JsonNode tree = parse(path, "profile", "kernels", "nodes");
          List<Reading> readings = new ArrayList<>();
          for (JsonNode kernel : tree.path("kernels")) {
            List<String> names = new ArrayList<>(List.of(kernel.path("name").asText()));
            kernel.path("nodes").forEach(node -> names.add(node.asText()));
            readings.add(new Reading(names, number(kernel, "ms")));
          }
          Set<String> nodes = new HashSet<>();
          for (JsonNode node : tree.path("nodes")) {
            if (!node.path("op").asText().equals("Constant")) {
              nodes.add(node.path("name").asText());
            }
          }
          String provider = tree.path("provider").asText();
          if (readings.isEmpty() && tree.has("totals")) {
            throw new BadInputException(
                "it has the time of whole calls on %s, and none of a node: profile the model instead"
                    .formatted(provider));
          }
          String method = inputs(tree) + "Measured: " + tree.path("method").asText() + ".";
          return new MeasureFile(
              path,
              nodes,
              List.of(new NodeMeasure("Time in " + provider, Kind.TIME, method, readings)));
        });
  }

  public static MeasureFile numerics(Path path) {
    return UserFiles.read(
        path,
        () -> {
          JsonNode tree = parse(path, "numerics", "graph", "modes", "layers");
          Set<String> nodes = new HashSet<>();
          Map<String, String> outputs = new HashMap<>();
          for (JsonNode layer : tree.path("graph")) {
            outputs.put(layer.path("name").asText(), layer.path("output").asText());
            layer.path("nodes").forEach(node -> nodes.add(node.asText()));
          }
          nodes.addAll(outputs.keySet());
          List<NodeMeasure> measures = new ArrayList<>();
          for (JsonNode row : tree.path("modes")) {
            String mode = row.path("mode").asText();
            if (!mode.equals(tree.path("reference").asText())) {
              measures.add(errors(tree, outputs, mode, "own"));
              measures.add(errors(tree, outputs, mode, "cumulative"));
            }
          }
          return new MeasureFile(path, nodes, measures);
        });
  }

  private static NodeMeasure errors(
      JsonNode tree, Map<String, String> outputs, String mode, String which) {
    List<Reading> readings = new ArrayList<>();
    String field = which + "_sqnr_db";
    for (JsonNode row : tree.path("layers")) {
      String output = outputs.get(row.path("layer").asText());
      if (output != null && row.path("mode").asText().equals(mode) && !row.path(field).isNull()) {
        readings.add(new Reading(List.of(output), Math.pow(10, -number(row, field) / 20)));
      }
    }
    return new NodeMeasure(
        "Error in %s, %s".formatted(mode, which),
        Kind.ERROR,
        inputs(tree)
            + "Each layer's relative L2 error against %s, when %s. A box has the largest of its layers'."
                .formatted(
                    tree.path("reference").asText(),
                    which.equals("own")
                        ? "its inputs are exact"
                        : "the whole model runs in " + mode),
        readings);
  }

  private static String inputs(JsonNode tree) {
    return tree.path("inputs").properties().stream()
        .map(input -> input.getKey() + " " + input.getValue().asText())
        .collect(joining(", ", "For ", ". "));
  }

  private static JsonNode parse(Path path, String command, String... lists) throws IOException {
    BadInputException foreign =
        new BadInputException("it is not the whole of what 'lathe " + command + " --json' prints");
    if (Files.size(path) > MAX_BYTES) {
      throw foreign;
    }
    try {
      JsonNode tree = Json.parse(Files.readAllBytes(path), JsonNode.class);
      if (tree == null || !Stream.of(lists).allMatch(list -> tree.path(list).isArray())) {
        throw foreign;
      }
      if (tree.path("schema").asInt() > SCHEMA) {
        throw new BadInputException(
            "it has schema %s, and this Lathe reads up to %s: upgrade Lathe"
                .formatted(tree.path("schema").asInt(), SCHEMA));
      }
      return tree;
    } catch (JacksonException _) {
      throw foreign;
    }
  }

  private static double number(JsonNode parent, String field) {
    if (!Double.isFinite(
        parent.path(field).isNumber() ? parent.path(field).doubleValue() : Double.NaN)) {
      throw new BadInputException("it is damaged: a field '" + field + "' holds no measurement");
    }
    return parent.path(field).doubleValue();
  }
}
