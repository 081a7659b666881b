package io.lathe.internal.worker;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.model.Model;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;

/** An optimizer for which ServiceLoader finds the providers that a test names, and no others. */
final class ProviderFixture {
  final Optimizer.Builder builder = Optimizer.builder().budget(Duration.ZERO);
  private final List<String> classes = new ArrayList<>();
  private final Path services;

  ProviderFixture(Path folder) {
    services = folder.resolve("services");
  }

  /** Enters a provider, with options as {@code key=value}. */
  ProviderFixture add(Provider provider, String... options) {
    classes.add(provider.getClass().getName());
    for (String option : options) {
      String[] parts = option.split("=", 2);
      builder.option(provider.name(), parts[0], parts[1]);
    }
    return this;
  }

  Decision optimize() throws IOException {
    return optimize(Faulty.MODEL, Workload.of(Faulty.SAMPLE));
  }

  Decision optimize(Model model, Workload workload) throws IOException {
    URL listing = Files.write(services, classes).toUri().toURL();
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    Thread.currentThread()
        .setContextClassLoader(
            new ClassLoader(usual) {
              @Override
              public Enumeration<URL> getResources(String name) throws IOException {
                return name.endsWith("/" + Provider.class.getName())
                    ? Collections.enumeration(List.of(listing))
                    : super.getResources(name);
              }
            });
    try {
      return builder.build().optimize(model, workload);
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
  }

  static JsonNode row(Decision decision, String name) throws IOException {
    return new ObjectMapper()
        .readTree(decision.reportJson())
        .get("candidates")
        .valueStream()
        .filter(row -> row.get("name").asText().equals(name))
        .findFirst()
        .orElseThrow();
  }

  /** Returns a row's status and reason. */
  static String outcome(Decision decision, String name) throws IOException {
    JsonNode row = row(decision, name);
    return row.get("status").asText() + ": " + row.path("reason").asText("");
  }
}
