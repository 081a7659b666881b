package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The variants that can run an operation on a device, and which of them is used untuned.
 *
 * @param templates the user's, which compete with all others but are never preferred untried
 */
public record Catalog(
    Style style, Target target, DeviceFamilies families, List<Template> templates) {
  /** The kernels and libraries that a device brings, and how it takes a user's template. */
  public interface DeviceFamilies {
    /** Returns those that are worth timing, the one most likely to win first. */
    List<Family> contenders(Operation operation);

    /** Returns those that run what nothing else can, however slowly. */
    List<Family> lastResorts();

    Family of(Template template);

    /** Returns those that compete for a step whose sizes are left to run time. */
    default DeviceFamilies forOpenSizes() {
      return this;
    }
  }

  public List<Family> contenders(Operation operation) {
    return families.contenders(operation);
  }

  /** Returns the runs of steps that some kernel could merge. */
  public Merges merges(Schedule schedule) {
    return new Merges(
        schedule, merged -> style.fuses() && byPreference(merged).iterator().hasNext());
  }

  /** Returns a schedule's steps, merged wherever a choice that exists on this machine says so. */
  public List<Step> arrange(Schedule schedule, Map<String, String> choices) {
    Map<String, Boolean> exists = new HashMap<>();
    Predicate<Operation> chosen =
        merged ->
            exists.computeIfAbsent(
                Task.key(merged),
                key -> choices.containsKey(key) && find(merged, choices.get(key)).isPresent());
    return new Merges(schedule, chosen).arrange(_ -> true);
  }

  /** Returns the variants worth timing, in order of preference. */
  public List<Variant> candidates(Operation operation) {
    List<Variant> own = variants(contenders(operation).stream(), operation).toList();
    Stream<Family> rest =
        own.isEmpty() ? Stream.concat(families.lastResorts().stream(), users()) : users();
    return operation.output().isStatus()
        ? own
        : Stream.concat(own.stream(), variants(rest, operation)).toList();
  }

  /** Returns the variants that are slow, but that no library can decline. */
  public List<Variant> lastResorts(Operation operation) {
    return variants(families.lastResorts().stream(), operation).toList();
  }

  /** Returns all variants in order of preference, asking each family only when it is reached. */
  public Iterable<Variant> byPreference(Operation operation) {
    return () -> variants(all(operation), operation).iterator();
  }

  /** Returns the variant with this id, if it exists on this machine. */
  public Optional<Variant> find(Operation operation, String id) {
    return all(operation)
        .filter(family -> family.owns(id))
        .flatMap(family -> family.find(operation, target, id).stream())
        .findFirst();
  }

  private Stream<Family> all(Operation operation) {
    return Stream.of(contenders(operation).stream(), families.lastResorts().stream(), users())
        .flatMap(each -> each)
        .distinct();
  }

  private Stream<Family> users() {
    return templates.stream().map(families::of);
  }

  private Stream<Variant> variants(Stream<Family> from, Operation operation) {
    return from.flatMap(family -> family.variants(operation, target).stream());
  }
}
