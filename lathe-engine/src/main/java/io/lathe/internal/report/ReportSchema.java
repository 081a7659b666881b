package io.lathe.internal.report;

import com.fasterxml.jackson.databind.JsonNode;
import dev.harrel.jsonschema.ValidatorFactory;
import dev.harrel.jsonschema.providers.JacksonNode;
import io.lathe.internal.kernel.template.Resources;
import java.util.List;

/** The published JSON Schema of {@code report.json}. */
public final class ReportSchema {
  private ReportSchema() {}

  public static String text() {
    return Resources.text(ReportSchema.class, "/io/lathe/report.schema.json");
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
