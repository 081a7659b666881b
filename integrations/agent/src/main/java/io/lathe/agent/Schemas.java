package io.lathe.agent;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.harrel.jsonschema.ValidatorFactory;
import dev.harrel.jsonschema.providers.JacksonNode;
import io.lathe.plan.Device;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;

/** The tools of tools.json, narrowed to what one host allows. */
final class Schemas {
  private Schemas() {}

  static List<ToolSchema> of(Collection<String> workloads, Optional<Device> only, Duration budget) {
    JsonNode file = read();
    JsonNode tools = file.path("tools");
    for (String tool : List.of("optimize_workload", "get_report")) {
      workloads.forEach(array(tools, "/" + tool + "/input/properties/workload/enum")::add);
      // Written out in each, since several model vendors do not follow references.
      ((ObjectNode) tools.at("/" + tool + "/output/properties"))
          .set("summary", file.path("summary"));
    }
    JsonNode options = tools.at("/optimize_workload/input/properties");
    ((ObjectNode) options.path("budget_seconds")).put("maximum", budget.toMillis() / 1e3);
    only.ifPresent(
        device ->
            array(options, "/device/enum").removeAll().add(device.name().toLowerCase(Locale.ROOT)));
    return tools
        .propertyStream()
        .map(
            tool ->
                new ToolSchema(
                    tool.getKey(),
                    tool.getValue().path("description").asText(),
                    tool.getValue().path("input").toString(),
                    tool.getValue().path("output").toString(),
                    tool.getValue().path("read_only").asBoolean()))
        .toList();
  }

  /** Returns where and how a value breaks a schema. */
  static List<String> violations(String schema, JsonNode value) {
    return new ValidatorFactory()
            .withJsonNodeFactory(new JacksonNode.Factory())
            .withDisabledSchemaValidation(true)
            .validate(schema, (Object) value)
            .getErrors()
            .stream()
            .map(
                error -> {
                  String name = error.getInstanceLocation().replaceFirst("^/", "");
                  return error.getEvaluationPath().endsWith("/additionalProperties")
                      ? "there is no argument '" + name + "'"
                      : (name.isEmpty() ? "" : name + ": ") + error.getError();
                })
            .toList();
  }

  private static ArrayNode array(JsonNode root, String pointer) {
    return (ArrayNode) root.at(pointer);
  }

  private static JsonNode read() {
    try (InputStream in = Schemas.class.getResourceAsStream("tools.json")) {
      return new ObjectMapper().readTree(Objects.requireNonNull(in));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
