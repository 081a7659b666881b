package io.lathe.internal.worker;

import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.util.TimeLimit;
import io.lathe.plan.Provider;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Which providers compete, with what options, and where.
 *
 * @param added the caller's own instances, whose state no other process could make again
 * @param options by provider and key, in a fixed order
 * @param isolated whether the providers that ServiceLoader finds get workers
 * @param timeout how long a worker may go without progress
 */
public record Lineup(
    List<Provider> added,
    Map<String, Map<String, String>> options,
    boolean isolated,
    Duration timeout) {

  public static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(2);

  public Lineup {
    added = List.copyOf(added);
    SortedMap<String, Map<String, String>> sorted = new TreeMap<>();
    options.forEach(
        (name, own) -> sorted.put(name, Collections.unmodifiableMap(new TreeMap<>(own))));
    options = Collections.unmodifiableMap(sorted);
    if (!timeout.isPositive()) {
      throw new BadInputException("the timeout must be more than zero");
    }
  }

  /**
   * Returns the providers, each with its options and behind its proxy. No process starts yet.
   *
   * @param problems hears of each provider that cannot be loaded
   * @throws BadInputException if two share a name, or an option fits none
   */
  public List<Provider> providers(Workers workers, Consumer<String> problems) {
    List<Provider> all = new ArrayList<>();
    for (Provider found : Providers.installed(problems)) {
      if (added.stream().noneMatch(own -> isSame(own, found))) {
        all.add(
            isolated
                ? workers.isolate(found.getClass(), configured(found), optionsOf(found))
                : new LocalProvider(configured(found), optionsOf(found), ""));
      }
    }
    String why = isolated ? "it was added as an instance, and not found by ServiceLoader" : "";
    added.forEach(own -> all.add(new LocalProvider(configured(own), optionsOf(own), why)));
    // The rows and reasons of what was never installed matter least.
    all.sort(Comparator.comparing(Lineup::isAbsent));
    checkNames(all.stream().map(Provider::name).toList());
    return all;
  }

  /** Does work in which the reference and constant folding are as stoppable as a candidate. */
  public <T> T limit(Supplier<T> work) {
    return TimeLimit.of(isolated ? timeout : TimeLimit.UNTIL_INTERRUPTED, work);
  }

  /** Returns the provider in this process for which one of {@link #providers} stands. */
  public static Provider unwrapped(Provider provider) {
    return provider instanceof Proxy proxy ? proxy.local : provider;
  }

  private static boolean isAbsent(Provider provider) {
    try {
      unwrapped(provider).checkInstalled();
      return false;
    } catch (RuntimeException | LinkageError _) {
      return true;
    }
  }

  private static boolean isSame(Provider one, Provider other) {
    return one.getClass() == other.getClass() && one.name().equals(other.name());
  }

  private Map<String, String> optionsOf(Provider provider) {
    return options.getOrDefault(provider.name(), Map.of());
  }

  private Provider configured(Provider provider) {
    Map<String, String> own = optionsOf(provider);
    return own.isEmpty() ? provider : provider.withOptions(own);
  }

  private void checkNames(List<String> names) {
    Set<String> seen = new HashSet<>();
    for (String name : names) {
      if (!seen.add(name)) {
        throw new BadInputException(
            "two providers are named '" + name + "', and a bundle needs to tell which");
      }
    }
    for (String name : options.keySet()) {
      if (!seen.contains(name)) {
        throw new BadInputException(
            "an option is for '%s', but no provider has that name; there are %s"
                .formatted(name, String.join(", ", names)));
      }
    }
  }
}
