package io.lathe.agent;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.Workload;
import io.lathe.env.Backends;
import java.util.Locale;
import java.util.OptionalLong;

/** What an agent learns of the machine and the workloads: no value of a tensor or a variable. */
final class Descriptions {
  private Descriptions() {}

  static ObjectNode ofMachine() {
    Backends found = Backends.probe();
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    found.system().forEach(json.putObject("system")::put);
    ArrayNode all = json.putArray("providers");
    found.notLoaded().forEach(json.putArray("not_loaded")::add);
    for (Backends.Backend provider : found.providers()) {
      ObjectNode row =
          all.addObject()
              .put("name", provider.name())
              .put("device", provider.device().name().toLowerCase(Locale.ROOT))
              .put("precision", provider.precision().name().toLowerCase(Locale.ROOT));
      if (provider.problem() == null) {
        provider.uses().forEach(row.putObject("uses")::put);
        row.put("available", true);
      } else {
        row.put("available", false).put("problem", provider.problem());
      }
    }
    return json;
  }

  static ObjectNode of(Registration entry) {
    ObjectNode json =
        JsonNodeFactory.instance
            .objectNode()
            .put("name", entry.name())
            .put("description", entry.description());
    var signature = entry.model().signature();
    signature.inputs().stream().map(Object::toString).forEach(json.putArray("inputs")::add);
    signature.outputs().stream().map(Object::toString).forEach(json.putArray("outputs")::add);
    ArrayNode cases = json.putArray("cases");
    for (Workload.CaseSummary each : entry.workload().cases()) {
      ObjectNode shapes =
          cases
              .addObject()
              .put("name", each.name())
              .put("share", each.share())
              .put("real_inputs", each.realInputs())
              .putObject("shapes");
      each.shapes().forEach((input, shape) -> shapes.put(input, shape.toString()));
    }
    OptionalLong calls = entry.workload().expectedCalls();
    return calls.isPresent()
        ? json.put("expected_calls", calls.getAsLong())
        : json.putNull("expected_calls");
  }
}
