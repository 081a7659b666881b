package io.lathe.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.harrel.jsonschema.ValidatorFactory;
import dev.harrel.jsonschema.providers.JacksonNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;

/** The published JSON Schema of {@code report.json}. */
public final class ReportSchema {
  private ReportSchema() {}

  public static String text() {
    try (InputStream in = ReportSchema.class.getResourceAsStream("/io/lathe/report.schema.json")) {
      return new String(Objects.requireNonNull(in).readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns where and how a document breaks the schema. */
  public static List<String> violations(JsonNode document) {
    return new ValidatorFactory()
            .withJsonNodeFactory(new JacksonNode.Factory())
            .withDisabledSchemaValidation(true)
            .validate(text(), (Object) document)
            .getErrors()
            .stream()
            .map(
                error ->
                    (error.getInstanceLocation().isEmpty()
                            ? ""
                            : "at " + error.getInstanceLocation() + ": ")
                        + error.getError())
            .toList();
  }
}
