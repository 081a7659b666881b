package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** Derives from a schedule, step for step, the one that does the same at other sizes. */
public abstract sealed class Resizing permits BatchSlice, Binding, Substitution {
  /** {@code reach} is how far from each element of the view an index may lead. */
  abstract View view(View given, Size reach);

  /** Returns the output of an operation that couples the positions of its last so many axes. */
  abstract View output(View given, int coupled);

  /** Returns an operand all of which each item of the batch reads. */
  abstract View shared(View given);

  /** Returns the axes of a tensor whose first is the batch. */
  abstract Dims dims(Dims given);

  /** Returns a size that belongs to each item of the batch. */
  abstract Size size(Size given);

  /** Returns an operation whose items may depend on each other, as it is at the other sizes. */
  abstract Operation coupled(Operation resized);

  public View view(View given) {
    return view(given, Size.ZERO);
  }

  Schedule schedule(Schedule given, Safeguards safeguards) {
    List<Step> steps =
        given.steps().stream()
            .map(step -> new Step(step.operation().resized(this), step.nodes()))
            .toList();
    return new Schedule(
        edges(given.inputs()), edges(given.outputs()), steps, given.free(), safeguards);
  }

  public SequencedMap<String, View> edges(SequencedMap<String, View> given) {
    SequencedMap<String, View> edges = new LinkedHashMap<>();
    given.forEach((name, view) -> edges.put(name, view(view)));
    return edges;
  }

  Formula formula(Formula given) {
    return given.mapTerms(
        term ->
            switch (term) {
              case Formula.Load(View view) -> new Formula.Load(view(view));
              case Formula.Index(View view) -> new Formula.Index(view(view));
              case Formula.Lookup(View table, View indices, Size size, Size step) ->
                  new Formula.Lookup(
                      view(table, size.minus(1).times(step)),
                      view(indices),
                      size(size),
                      size(step));
              case Formula.Fetch(View table, int distance, int when, Size reach) ->
                  new Formula.Fetch(view(table, reach), distance, when, size(reach));
              case Formula.Check(int index, Size size) -> new Formula.Check(index, size(size));
              case Formula.Result _, Formula.Real _, Formula.Whole _, Formula.Apply _ -> term;
            });
  }

  Geometry geometry(Geometry given) {
    return new Geometry(
        dims(Dims.of(given.images())).dim(0), axis(given.height()), axis(given.width()));
  }

  private Geometry.Axis axis(Geometry.Axis a) {
    return new Geometry.Axis(
        size(a.input()),
        size(a.output()),
        a.kernel(),
        a.stride(),
        a.dilation(),
        a.padBegin(),
        a.padEnd());
  }
}
