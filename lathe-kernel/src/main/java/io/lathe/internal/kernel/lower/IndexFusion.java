package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Removes the element-wise steps of a schedule whose readers can work out for themselves where each
 * element comes from.
 *
 * <p>It knows no operators. A copy, a part of a Concat and a chain of arithmetic are all formulas
 * that fill a box of a buffer, and a reader's position in that buffer gives the coordinates at
 * which to evaluate them. So rolls, rotations, repeats, windows and shuffles fold by one rule,
 * wherever {@link Traffic} expects that to be faster.
 */
public final class IndexFusion {
  private static final int MAX_BUFFERS = 8;
  private static final int MAX_BOXES = 4;
  private static final int MAX_READERS = 4;

  /** These bound a kernel's compile time and the size of its argument. */
  private static final int MAX_TERMS = 160;

  private static final int MAX_VIEWS = 48;

  /** Steps that go, and what stands in the place of those that read from them. */
  private record Change(Set<Integer> removed, Map<Integer, Operation> changed, double gain) {}

  private final List<Step> steps;
  private final BitSet gone = new BitSet();
  private final List<Node> free;
  private final Map<Buffer, NavigableSet<Integer>> writers = new HashMap<>();
  private final Map<Buffer, NavigableSet<Integer>> readers = new HashMap<>();

  /**
   * Whether the batch can run in slices, which it no longer could if a formula counted its items.
   */
  private final boolean sliceable;

  private IndexFusion(Schedule schedule) {
    this.steps = new ArrayList<>(schedule.steps().stream().flatMap(Patches::unfold).toList());
    this.free = new ArrayList<>(schedule.free());
    this.sliceable =
        steps.stream().allMatch(step -> step.operation().isFixed())
            && BatchSlice.of(schedule, 2).isPresent();
    IntStream.range(0, steps.size()).forEach(step -> note(step, NavigableSet::add));
  }

  /** Returns a schedule with the same inputs and outputs. Its wide form is fused too. */
  public static Schedule apply(Schedule schedule) {
    IndexFusion fusion = new IndexFusion(schedule);
    for (int step = fusion.steps.size() - 1; step >= 0; step--) {
      if (!fusion.gone.get(step) && fusion.operation(step) instanceof Elementwise writer) {
        fusion.intoReaders(writer.output().buffer());
      }
    }
    IntStream.range(0, fusion.steps.size()).forEach(fusion::intoWriter);
    Safeguards safeguards = schedule.safeguards();
    return new Schedule(
        schedule.inputs(),
        schedule.outputs(),
        IntStream.range(0, fusion.steps.size())
            .filter(step -> !fusion.gone.get(step))
            .mapToObj(fusion.steps::get)
            .toList(),
        fusion.free.stream().distinct().toList(),
        new Safeguards(
            safeguards.tables(), safeguards.wider().map(wide -> () -> apply(wide.get()))));
  }

  private Operation operation(int step) {
    return steps.get(step).operation();
  }

  private void note(int step, BiConsumer<NavigableSet<Integer>, Integer> how) {
    how.accept(of(writers, operation(step).output().buffer()), step);
    operation(step).inputs().forEach(view -> how.accept(of(readers, view.buffer()), step));
  }

  private static NavigableSet<Integer> of(Map<Buffer, NavigableSet<Integer>> users, Buffer buffer) {
    return users.computeIfAbsent(buffer, _ -> new TreeSet<>());
  }

  /**
   * Tries to do without a buffer, and then also without one after another of those from which it is
   * made. The first alone may be a loss, as when a later step undoes a transposition.
   */
  private void intoReaders(Buffer last) {
    Map<Buffer, Mosaic> inlined = new HashMap<>();
    Set<Integer> removed = new TreeSet<>();
    Set<Integer> taking = Set.copyOf(of(readers, last));
    Optional<Change> best = Optional.empty();
    Deque<Buffer> next = new ArrayDeque<>(List.of(last));
    while (!next.isEmpty() && inlined.size() < MAX_BUFFERS && taking.size() <= MAX_READERS) {
      Buffer buffer = next.removeFirst();
      boolean exclusive =
          !inlined.containsKey(buffer)
              && of(readers, buffer).stream()
                  .allMatch(step -> removed.contains(step) || taking.contains(step));
      Optional<Mosaic> mosaic = exclusive ? mosaic(buffer) : Optional.empty();
      if (mosaic.isEmpty() || of(writers, buffer).stream().anyMatch(taking::contains)) {
        continue;
      }
      inlined.put(buffer, mosaic.get());
      removed.addAll(of(writers, buffer));
      of(writers, buffer)
          .forEach(step -> operation(step).inputs().forEach(view -> next.add(view.buffer())));
      double least = best.map(Change::gain).orElse(0.0);
      Optional<Change> change = change(inlined, removed, taking).filter(each -> each.gain > least);
      best = change.isPresent() ? change : best;
    }
    best.ifPresent(this::commit);
  }

  /** Returns how a buffer is filled, if element-wise steps do that before anything reads it. */
  private Optional<Mosaic> mosaic(Buffer buffer) {
    NavigableSet<Integer> filling = of(writers, buffer);
    NavigableSet<Integer> reading = of(readers, buffer);
    List<Elementwise> parts =
        filling.stream()
            .map(this::operation)
            .filter(Elementwise.class::isInstance)
            .map(Elementwise.class::cast)
            .toList();
    boolean fits =
        buffer instanceof Buffer.Temporary
            && buffer.type() != ElementType.F8
            && parts.size() == filling.size()
            && !parts.isEmpty()
            && parts.size() <= MAX_BOXES
            && !reading.isEmpty()
            && filling.last() < reading.first()
            && (parts.stream().noneMatch(IndexFusion::mayFail)
                || reading.stream().anyMatch(step -> readsAll(operation(step), buffer)));
    return fits ? Mosaic.of(parts) : Optional.empty();
  }

  /** Whether a call's values can make a step fail, which they must do whatever is read of it. */
  private static boolean mayFail(Elementwise step) {
    return !step.value().checks().lookups().isEmpty()
        && step.inputs().stream().anyMatch(view -> !view.isConstant() && !view.type().isFloat());
  }

  private static boolean readsAll(Operation reader, Buffer buffer) {
    return reader.inputs().stream()
        .anyMatch(view -> view.buffer().equals(buffer) && coversBuffer(view));
  }

  private static boolean coversBuffer(View view) {
    return Size.product(
            view.layout().runs(0, view.dims().rank()).stream()
                .filter(run -> !run.step().is(0))
                .map(Layout.Run::size)
                .toList())
        .equals(view.buffer().size());
  }

  private Optional<Change> change(
      Map<Buffer, Mosaic> inlined, Set<Integer> removed, Set<Integer> taking) {
    double gain =
        removed.stream().mapToDouble(step -> cost(operation(step), operation(step))).sum();
    Map<Integer, Operation> changed = new TreeMap<>();
    for (int step : taking) {
      Operation old = operation(step);
      Optional<Operation> now =
          Substitution.of(refined(old, inlined), inlined).filter(each -> isAllowed(old, each));
      if (now.isEmpty()) {
        return Optional.empty();
      }
      changed.put(step, now.get());
      gain += cost(old, old) - cost(old, now.get());
    }
    return Optional.of(new Change(Set.copyOf(removed), changed, gain));
  }

  /** An element-wise step can split its axes as a writer has them, and then needs no division. */
  private static Operation refined(Operation reader, Map<Buffer, Mosaic> inlined) {
    if (!(reader instanceof Elementwise(Formula value, View output))) {
      return reader;
    }
    return value.loads().stream()
        .flatMap(view -> Stream.ofNullable(inlined.get(view.buffer())))
        .map(mosaic -> mosaic.boxes().getFirst().writer().output().dims())
        .filter(
            dims -> dims.rank() > output.dims().rank() && dims.size().equals(output.dims().size()))
        .filter(
            dims ->
                Stream.concat(Stream.of(output), value.views().stream())
                    .allMatch(view -> view.reshape(dims).isPresent()))
        .findFirst()
        .<Operation>map(
            dims ->
                new Elementwise(
                    value.mapViews(view -> view.reshape(dims).orElseThrow()),
                    output.reshape(dims).orElseThrow()))
        .orElse(reader);
  }

  private boolean isAllowed(Operation old, Operation now) {
    return old.suits(now)
        && (!sliceable || BatchSlice.passes(now, 2))
        && now.reads().stream()
            .allMatch(
                formula ->
                    old.reads().contains(formula)
                        || (formula.terms().size() <= MAX_TERMS
                            && formula.views().size() <= MAX_VIEWS));
  }

  /** Returns the part of an operation's cost that a change can affect. */
  private static double cost(Operation old, Operation now) {
    if (now instanceof Elementwise step) {
      return Traffic.of(step);
    }
    return old.streamed()
        .map(given -> now.reads().get(old.reads().indexOf(given)))
        .filter(formula -> !formula.views().isEmpty())
        .map(
            formula -> {
              Dims shape = formula.views().getFirst().dims();
              return old instanceof Contraction
                  ? Traffic.of(new Elementwise(formula, View.temporary(ElementType.F16, shape)))
                  : Traffic.of(formula, shape, PrimitiveSequence.rowMajor(shape));
            })
        .orElse(0.0);
  }

  private void commit(Change change) {
    List<Node> nodes =
        change.removed.stream().sorted().flatMap(step -> steps.get(step).nodes().stream()).toList();
    change.removed.forEach(this::remove);
    boolean streams =
        change.changed.keySet().stream().anyMatch(step -> operation(step).streamed().isPresent());
    if (!streams) {
      free.addAll(nodes);
    }
    change.changed.forEach(
        (step, now) -> {
          Stream<Node> gained =
              operation(step).streamed().isPresent() ? nodes.stream() : Stream.empty();
          replace(
              step,
              new Step(
                  now,
                  Stream.concat(gained, steps.get(step).nodes().stream()).distinct().toList()));
        });
  }

  private void remove(int step) {
    note(step, NavigableSet::remove);
    gone.set(step);
  }

  private void replace(int step, Step now) {
    note(step, NavigableSet::remove);
    steps.set(step, now);
    note(step, NavigableSet::add);
  }

  /** Has the step whose result a copy rearranges write it in that arrangement at once. */
  private void intoWriter(int copy) {
    if (gone.get(copy) || !(operation(copy) instanceof Elementwise(Formula value, View target))) {
      return;
    }
    Optional<View> moved =
        value
            .asView()
            .filter(
                view ->
                    view.buffer() instanceof Buffer.Temporary
                        && target.buffer() instanceof Buffer.Temporary
                        && view.dims().size().equals(view.buffer().size())
                        && coversBuffer(view)
                        && of(readers, view.buffer()).size() == 1
                        && of(writers, view.buffer()).size() == 1);
    if (moved.isEmpty()) {
      return;
    }
    View source = moved.get();
    int writer = of(writers, source.buffer()).first();
    Operation old = operation(writer);
    // A step that fills the whole target, as a Pad does before its copy, would cover the result.
    boolean covered =
        of(writers, target.buffer()).stream()
            .anyMatch(
                step -> step > writer && step < copy && coversBuffer(operation(step).output()));
    Mosaic.of(List.of(new Elementwise(Formula.of(target), source)))
        .filter(
            _ ->
                !covered
                    && old.inputs().stream()
                        .noneMatch(view -> view.buffer().equals(target.buffer())))
        .flatMap(mosaic -> Substitution.of(old, Map.of(source.buffer(), mosaic)))
        .filter(old::suits)
        .ifPresent(
            now -> {
              free.addAll(steps.get(copy).nodes());
              remove(copy);
              replace(writer, new Step(now, steps.get(writer).nodes()));
            });
  }
}
