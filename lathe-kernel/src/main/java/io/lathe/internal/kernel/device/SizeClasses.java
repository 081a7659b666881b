package io.lathe.internal.kernel.device;

import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.TemplateFamily;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Choice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A schedule with open sizes, at a few typical values of them. Each class is an ordinary schedule
 * to the tuner, but its catalog has only variants that serve all sizes. So what is checked and
 * timed is the code that will run, and classes that try the same variant share its compilation.
 */
public final class SizeClasses {
  /** Keeps a variant's recorded times apart from those of its form for one size. */
  private static final String SUFFIX = " open";

  /** {@code found} has the variants that any class has asked for, by their ids. */
  private record Origin(Operation open, Binding binding, Map<String, Variant> found) {}

  private final List<Schedule> schedules;
  private final Map<Operation, Origin> origins = new HashMap<>();

  /** Each operation in all the classes. */
  private final List<List<Operation>> ladders = new ArrayList<>();

  public SizeClasses(Schedule open, List<Binding> bindings) {
    this.schedules = bindings.stream().map(binding -> binding.schedule(open)).toList();
    Stream<Operation> own = open.steps().stream().map(Step::operation);
    for (Operation operation : Stream.concat(own, Merges.conceivable(open).stream()).toList()) {
      Map<String, Variant> found = new ConcurrentHashMap<>();
      List<Operation> sized = new ArrayList<>();
      for (Binding binding : bindings) {
        sized.add(operation.resized(binding));
        origins.put(sized.getLast(), new Origin(operation, binding, found));
      }
      ladders.add(sized);
    }
  }

  /** Returns the schedule of each class, in the order of the bindings. */
  public List<Schedule> schedules() {
    return schedules;
  }

  /** Returns for each task's key those of the same operation in its class and on either side. */
  Map<String, List<String>> neighbours() {
    Map<String, List<String>> neighbours = new HashMap<>();
    for (List<Operation> ladder : ladders) {
      if (!neighbours.containsKey(Task.key(ladder.getFirst()))) {
        List<String> keys = ladder.stream().map(Task::key).toList();
        for (int i = 0; i < keys.size(); i++) {
          neighbours.put(
              keys.get(i), keys.subList(Math.max(i - 1, 0), Math.min(i + 2, keys.size())));
        }
      }
    }
    return neighbours;
  }

  /** Returns a catalog for the classes' steps whose launches have each class's sizes. */
  public Catalog forTrials(Catalog device) {
    return catalog(device, true);
  }

  /** Returns a catalog for the classes' steps whose launches leave the sizes open. */
  public Catalog forCalls(Catalog device) {
    return catalog(device, false);
  }

  private Catalog catalog(Catalog device, boolean binds) {
    Catalog.DeviceFamilies own = device.families().forOpenSizes();
    Catalog.DeviceFamilies families =
        new Catalog.DeviceFamilies() {
          @Override
          public List<Family> contenders(Operation operation) {
            return own.contenders(operation).stream().map(this::opened).toList();
          }

          @Override
          public List<Family> lastResorts() {
            return own.lastResorts().stream().map(this::opened).toList();
          }

          @Override
          public Family of(Template template) {
            return opened(own.of(template));
          }

          private Family opened(Family family) {
            return new Opened(family, SizeClasses.this, binds);
          }
        };
    return new Catalog(device.style(), device.target(), families, device.templates());
  }

  /** Answers for an operation of a class with the variants of the open one behind it. */
  private record Opened(Family family, SizeClasses classes, boolean binds) implements Family {
    @Override
    public String name() {
      return family.name();
    }

    @Override
    public List<Variant> variants(Operation operation, Target target) {
      Origin origin = classes.origins.get(operation);
      return origin == null
          ? List.of()
          : family.variants(origin.open, target, origin.binding::value).stream()
              .map(variant -> renamed(variant, origin.binding))
              .toList();
    }

    /** A template's launches serve all classes, while a library's belong to one. */
    @Override
    public Optional<Variant> find(Operation operation, Target target, String id) {
      Origin origin = classes.origins.get(operation);
      if (binds || origin == null || !(family instanceof TemplateFamily)) {
        return Family.super.find(operation, target, id);
      }
      return Optional.ofNullable(
          origin.found.computeIfAbsent(
              id, _ -> Family.super.find(operation, target, id).map(Opened::built).orElse(null)));
    }

    private static Variant built(Variant variant) {
      List<Launch> launches = variant.launches().get();
      return new Variant(variant.id(), () -> launches, variant.choice());
    }

    private Variant renamed(Variant open, Binding binding) {
      String id = open.id() + SUFFIX;
      Supplier<List<Launch>> bound =
          () -> open.launches().get().stream().map(launch -> launch.at(binding)).toList();
      return new Variant(
          id,
          binds ? bound : open.launches(),
          () -> {
            Choice c = open.choice().get();
            return new Choice(id, c.family(), c.revision(), c.knobs(), c.derived(), c.estimate());
          });
    }
  }
}
