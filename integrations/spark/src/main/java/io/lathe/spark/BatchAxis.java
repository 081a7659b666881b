package io.lathe.spark;

import io.lathe.error.BadInputException;
import io.lathe.model.Port;
import io.lathe.tensor.Dim;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Holds a model's declared shapes to the rule that axis 0, and no other, counts rows. */
final class BatchAxis {
  private BatchAxis() {}

  /** Returns the batch size of a model with these ports, which is open unless it is fixed. */
  static Dim of(List<Port> inputs, List<Port> outputs) {
    if (inputs.isEmpty()) {
      throw new BadInputException("no column feeds the model, so it has no rows to score");
    }
    List<Dim> leading = inputs.stream().flatMap(port -> axes(port).limit(1)).toList();
    Dim batch = leading.isEmpty() ? new Dim.Unknown() : leading.getFirst();
    Set<Dim> counts = symbols(leading.stream());
    for (Port port : inputs) {
      if (isScalar(port)
          || axes(port)
              .limit(1)
              .anyMatch(first -> differ(first, batch) || first.equals(new Dim.Fixed(0)))
          || axes(port).skip(1).anyMatch(counts::contains)) {
        throw new BadInputException(
            "axis 0 of every input must be the batch, and no other axis, but the model takes "
                + inputs);
      }
    }
    Set<Dim> lengths = symbols(inputs.stream().flatMap(port -> axes(port).skip(1)));
    for (Port port : outputs) {
      // An output's size may be left open where the input's is fixed. Each call checks it again.
      if (isScalar(port)
          || axes(port)
              .limit(1)
              .anyMatch(
                  first ->
                      lengths.contains(first)
                          || (first instanceof Dim.Fixed && differ(first, batch)))
          || axes(port).skip(1).anyMatch(counts::contains)) {
        throw new BadInputException(
            ("the output %s has no batch axis of its own, given %s: name the outputs that have"
                    + " one with output(output, column)")
                .formatted(port, inputs));
      }
    }
    return batch;
  }

  /** Exporters often give one open size several names. */
  private static boolean differ(Dim one, Dim other) {
    return (one instanceof Dim.Fixed || other instanceof Dim.Fixed) && !one.equals(other);
  }

  private static boolean isScalar(Port port) {
    return port.type().dims().filter(List::isEmpty).isPresent();
  }

  private static Stream<Dim> axes(Port port) {
    return port.type().dims().orElse(List.of()).stream();
  }

  private static Set<Dim> symbols(Stream<Dim> dims) {
    return dims.filter(Dim.Symbol.class::isInstance).collect(Collectors.toSet());
  }
}
