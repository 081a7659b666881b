package io.lathe.internal.kernel.workshop;

import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.View;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The least that one run of an operation has to do.
 *
 * @param flops a multiply-add counts as two, and any other function as one; empty if Lathe does not
 *     know what the operation computes
 * @param bytes each operand read once, and the output written once
 */
public record Work(OptionalLong flops, long bytes) {
  public static Work of(Operation operation) {
    List<Match> matches = Workshops.matches(operation);
    long bytes =
        Stream.concat(operation.inputs().stream().distinct(), Stream.of(operation.output()))
            .mapToLong(Work::bytes)
            .sum();
    if (operation.flops().isEmpty()) {
      return new Work(OptionalLong.empty(), bytes);
    }
    Match match = matches.getLast();
    long outputs = operation.output().shape().size();
    long flops = operation.flops().getAsLong() + outputs * functions(match.epilogue());
    for (Match.Operand operand : match.operands().values()) {
      flops += operand.dims().size().value() * functions(operand.value());
      bytes += lookedUp(operand.value());
    }
    return new Work(OptionalLong.of(flops), bytes);
  }

  /** Returns the microseconds that the nearer of a device's two ceilings allows. */
  public double floor(Workshop.Roofline roofline) {
    return 1e6 * Math.max((double) flops.orElse(0) / roofline.flops(), bytes / roofline.bytes());
  }

  public boolean isComputeBound(Workshop.Roofline roofline) {
    return (double) flops.orElse(0) / roofline.flops() > bytes / roofline.bytes();
  }

  private static long functions(Formula formula) {
    return formula.terms().stream()
        .mapToLong(
            term ->
                term instanceof Formula.Apply apply
                    ? switch (apply.function()) {
                      case "same", "round_to_half" -> 0;
                      case "fma" -> 2;
                      default -> 1;
                    }
                    : 0)
        .sum();
  }

  /** A table's view shows one of its entries, of which a lookup reads one for each index. */
  private static long lookedUp(Formula formula) {
    return formula.terms().stream()
        .mapToLong(
            term ->
                switch (term) {
                  case Formula.Lookup lookup -> lookedUp(lookup.table(), lookup.size().value());
                  case Formula.Fetch fetch -> lookedUp(fetch.table(), fetch.reach().value() + 1);
                  default -> 0;
                })
        .sum();
  }

  private static long lookedUp(View table, long entries) {
    return Math.min(entries * bytes(table), table.shape().size() * table.type().bytes())
        - bytes(table);
  }

  /** A broadcast axis costs nothing. */
  private static long bytes(View view) {
    return IntStream.range(0, view.shape().rank())
        .filter(axis -> view.layout().stride(axis) != 0 || view.shape().dim(axis) == 0)
        .mapToLong(view.shape()::dim)
        .reduce(view.type().bytes(), (a, b) -> a * b);
  }
}
