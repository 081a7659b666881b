package io.lathe.agent;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.error.LatheException;
import io.lathe.internal.report.Environment;
import io.lathe.internal.report.Report;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.worker.Workers;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.plan.Provider;
import java.util.List;
import java.util.Map;

/** What an agent learns of the machine and the workloads: no value of a tensor or a variable. */
final class Descriptions {
  private Descriptions() {}

  /** Tries each provider in a worker, where a library that crashes is only a finding. */
  static ObjectNode ofMachine() {
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    Environment.current().forEach(json.putObject("system")::put);
    ArrayNode all = json.putArray("providers");
    Lineup lineup = new Lineup(List.of(), Map.of(), true, Lineup.DEFAULT_TIMEOUT);
    try (Workers workers = new Workers(lineup.timeout(), _ -> true)) {
      for (Provider provider : lineup.providers(workers, json.putArray("not_loaded")::add)) {
        ObjectNode row =
            all.addObject()
                .put("name", provider.name())
                .put("device", Report.label(provider.device()))
                .put("precision", Report.label(provider.precision()));
        try {
          provider.checkAvailable();
          provider.fingerprint().forEach(row.putObject("uses")::put);
          row.put("available", true);
        } catch (LatheException e) {
          row.put("available", false).put("problem", e.getMessage());
        }
      }
    }
    return json;
  }

  static ObjectNode of(Registration entry) {
    Mix mix = entry.workload().mix();
    ObjectNode json =
        JsonNodeFactory.instance
            .objectNode()
            .put("name", entry.name())
            .put("description", entry.description());
    var signature = entry.model().signature();
    signature.inputs().stream().map(Object::toString).forEach(json.putArray("inputs")::add);
    signature.outputs().stream().map(Object::toString).forEach(json.putArray("outputs")::add);
    double total = mix.cases().stream().mapToDouble(CaseSpec::weight).sum();
    ArrayNode cases = json.putArray("cases");
    for (CaseSpec each : mix.cases()) {
      ObjectNode shapes =
          cases
              .addObject()
              .put("name", each.name())
              .put("share", each.weight() / total)
              .put("real_inputs", each.file() != null || !each.tensors().isEmpty())
              .putObject("shapes");
      each.shapes().forEach((input, shape) -> shapes.put(input, shape.toString()));
      each.tensors().forEach((input, tensor) -> shapes.put(input, tensor.shape().toString()));
    }
    return json.put("expected_calls", mix.expectedCalls());
  }
}
