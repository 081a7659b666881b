package io.lathe.env;

import io.lathe.error.LatheException;
import io.lathe.internal.report.Environment;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.worker.Workers;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import io.lathe.plan.Provider;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which providers work here, for a program to act on. {@link Machine} tells a person more, but
 * loads NVIDIA's libraries into the caller's process.
 *
 * @param system the facts that a report has of its machine
 * @param notLoaded why each provider that could not even be made is missing
 */
public record Backends(
    Map<String, String> system, List<Backend> providers, List<String> notLoaded) {

  /**
   * An installed provider.
   *
   * @param uses its {@link Provider#fingerprint}; empty if it does not work
   * @param problem why it cannot be used, with the remedy; null if it can
   */
  public record Backend(
      String name,
      Device device,
      Precision precision,
      Map<String, String> uses,
      @Nullable String problem) {}

  /** Tries each provider in a worker process, where a library that crashes is only a finding. */
  public static Backends probe() {
    List<String> notLoaded = new ArrayList<>();
    Lineup lineup = new Lineup(List.of(), Map.of(), true, Lineup.DEFAULT_TIMEOUT);
    try (Workers workers = new Workers(lineup.timeout(), _ -> true)) {
      List<Backend> providers =
          lineup.providers(workers, notLoaded::add).stream().map(Backends::probe).toList();
      return new Backends(Environment.current(), providers, List.copyOf(notLoaded));
    }
  }

  private static Backend probe(Provider provider) {
    Map<String, String> uses = Map.of();
    String problem = null;
    try {
      provider.checkAvailable();
      uses = provider.fingerprint();
    } catch (LatheException e) {
      problem = String.valueOf(e.getMessage());
    }
    return new Backend(provider.name(), provider.device(), provider.precision(), uses, problem);
  }
}
