package io.lathe.internal.report;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import dev.harrel.jsonschema.ValidatorFactory;
import io.lathe.policy.Objective;
import java.lang.reflect.AnnotatedParameterizedType;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SchemaTest {
  private static final JsonNode SCHEMA = Scenario.parse(ReportSchema.text(), JsonNode.class);

  @Test
  void theSchemaFollowsItsOwnStandard() {
    String standard = "{\"$ref\": " + SCHEMA.get("$schema") + "}";
    assertThat(new ValidatorFactory().validate(standard, ReportSchema.text()).getErrors())
        .isEmpty();
    assertThat(new ValidatorFactory().validate(standard, "{\"type\": 3}").isValid()).isFalse();
  }

  @ParameterizedTest
  @EnumSource
  void reportsFollowTheSchema(Scenario scenario) {
    assertThat(ReportSchema.violations(Scenario.parse(scenario.json(), JsonNode.class))).isEmpty();
  }

  @Test
  void theSchemaHasTheRecordsVeryFields() {
    Map<String, String> records = new TreeMap<>();
    Map<String, String> schema = new TreeMap<>();
    fields(Report.class, "", records);
    fields(SCHEMA, "", schema);
    // A provider's map is not ours to keep free of nulls.
    records.put("/candidates/*/configuration/*", "string or null");
    assertThat(schema)
        .as("report.schema.json must change with the records")
        .containsExactlyInAnyOrderEntriesOf(records);
    assertThat(SCHEMA.at("/properties/schema/maximum").asInt()).isEqualTo(Report.SCHEMA);
  }

  @Test
  void theSchemaHasEveryStatusAndObjective() {
    assertThat(SCHEMA.at("/$defs/candidate/properties/status/enum"))
        .extracting(JsonNode::asText)
        .isEqualTo(labels(Report.Status.values()));
    assertThat(SCHEMA.at("/$defs/policy/properties/objective/enum"))
        .extracting(JsonNode::asText)
        .isEqualTo(labels(Objective.values()));
  }

  private static List<String> labels(Enum<?>[] constants) {
    return Stream.of(constants).map(Report::label).toList();
  }

  private static void fields(Class<?> record, String path, Map<String, String> found) {
    for (RecordComponent field : record.getRecordComponents()) {
      JsonProperty renamed = field.getAccessor().getAnnotation(JsonProperty.class);
      String name =
          renamed != null
              ? renamed.value()
              : PropertyNamingStrategies.SnakeCaseStrategy.INSTANCE.translate(field.getName());
      field(field.getAnnotatedType(), path + "/" + name, found);
    }
  }

  private static void field(AnnotatedType type, String path, Map<String, String> found) {
    Class<?> raw =
        (Class<?>)
            (type.getType() instanceof ParameterizedType generic
                ? generic.getRawType()
                : type.getType());
    String kind =
        switch (raw.getSimpleName()) {
          case "int", "long", "Integer", "Long" -> "integer";
          case "double", "Double" -> "number";
          case "boolean", "Boolean" -> "boolean";
          case "List" -> "array";
          default -> raw.isEnum() || raw == String.class ? "string" : "object";
        };
    found.put(path, kind + (type.isAnnotationPresent(Nullable.class) ? " or null" : ""));
    if (type instanceof AnnotatedParameterizedType generic) {
      field(List.of(generic.getAnnotatedActualTypeArguments()).getLast(), path + "/*", found);
    } else if (raw.isRecord()) {
      fields(raw, path, found);
    }
  }

  private static void fields(JsonNode object, String path, Map<String, String> found) {
    for (var property : object.get("properties").properties()) {
      assertThat(property.getValue().path("description").asText())
          .as(property.getKey())
          .isNotBlank();
      field(property.getValue(), path + "/" + property.getKey(), found);
    }
  }

  private static void field(JsonNode schema, String path, Map<String, String> found) {
    JsonNode type = schema.get("type");
    found.put(
        path,
        type.isArray() ? type.get(0).asText() + " or " + type.get(1).asText() : type.asText());
    if (schema.has("$ref")) {
      fields(SCHEMA.at(schema.get("$ref").asText().substring(1)), path, found);
    }
    Stream.of("items", "additionalProperties")
        .filter(schema::has)
        .forEach(key -> field(schema.get(key), path + "/*", found));
  }
}
