package io.lathe.internal.cuda;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.BatchSlice;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Carries the choices of a whole program over to its slices, which are not tuned. */
record SliceChoices(Backend backend, Map<String, String> choices) {
  /** Adds for each sliced step the variant of the same step of the whole, or one like it. */
  Map<String, String> at(Schedule whole, Cut cut) {
    Schedule slice = BatchSlice.of(whole, cut.count()).orElseThrow();
    Map<List<Node>, Step> merges = new HashMap<>();
    backend.catalog().merges(slice).all().forEach(m -> merges.put(m.step().nodes(), m.step()));
    Map<String, String> wanted = new HashMap<>();
    List<Step> twins = new ArrayList<>();
    int position = 0;
    for (Step step : backend.catalog().arrange(whole, choices)) {
      Step twin = step.span() == 1 ? slice.steps().get(position) : merges.get(step.nodes());
      String id = choices.get(Task.key(step.operation()));
      if (twin != null && id != null && cut.slices(position, whole.steps().size())) {
        wanted.putIfAbsent(Task.key(twin.operation()), id);
        twins.add(twin);
      }
      position += step.span();
    }
    Map<String, String> carried = new ConcurrentHashMap<>(choices);
    try (Modules modules = backend.newModules()) {
      Parallel.map(
          Task.ofSteps(twins),
          task ->
              Optional.ofNullable(wanted.get(task.key()))
                  .flatMap(id -> nearest(task.operation(), id, modules))
                  .map(id -> carried.put(task.key(), id)));
    }
    return carried;
  }

  /** Returns this id if it can be built for the operation, or else its family's first that can. */
  private Optional<String> nearest(Operation operation, String id, Modules modules) {
    Stream<Variant> kin =
        backend.catalog().contenders(operation).stream()
            .filter(family -> family.owns(id))
            .flatMap(family -> family.variants(operation, backend.catalog().target()).stream());
    return Stream.concat(backend.catalog().find(operation, id).stream(), kin)
        .filter(variant -> builds(variant, modules))
        .map(Variant::id)
        .findFirst();
  }

  private static boolean builds(Variant variant, Modules modules) {
    try {
      Implementation.of(variant, modules).close();
      return true;
    } catch (CudaException declined) {
      return false;
    }
  }
}
