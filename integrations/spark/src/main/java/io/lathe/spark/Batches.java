package io.lathe.spark;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs one task's batches, and finds the rows to blame when the model refuses one. */
final class Batches {
  /** Well above the rounding of FP16 and of dynamic INT8, whose scales depend on the batch. */
  private static final double LEAK = 0.1;

  private final Plan plan;
  private final BatchLayout layout;
  private @Nullable List<Cell> goodRow;
  private boolean probed;

  Batches(Plan plan, BatchLayout layout) {
    this.plan = plan;
    this.layout = layout;
  }

  /** Returns an outcome for each of some rows that have the same shapes. */
  List<RowOutcome> run(List<List<Cell>> rows) {
    List<RowOutcome> outcomes = bisect(rows);
    for (int i = 0; i < rows.size(); i++) {
      // ONNX Runtime reports its own faults as it does a bad input. So a row is to blame only if
      // the plan then runs another, and refuses this one again.
      if (outcomes.get(i) instanceof RowOutcome.Refused(String reason)) {
        requireWorkingPlan(reason);
        outcomes.set(i, bisect(rows.subList(i, i + 1)).getFirst());
      }
    }
    return outcomes;
  }

  private List<RowOutcome> bisect(List<List<Cell>> rows) {
    List<RowOutcome> outcomes = new ArrayList<>();
    try {
      outcomes.addAll(call(rows, outputs -> share(rows, outputs)));
      goodRow = rows.getFirst();
    } catch (BadInputException e) {
      if (rows.size() == 1) {
        outcomes.add(new RowOutcome.Refused(String.valueOf(e.getMessage())));
      } else {
        outcomes.addAll(bisect(rows.subList(0, rows.size() / 2)));
        outcomes.addAll(bisect(rows.subList(rows.size() / 2, rows.size())));
      }
    }
    return outcomes;
  }

  private void requireWorkingPlan(String reason) {
    List<Cell> control =
        goodRow != null ? goodRow : layout.inputs().stream().map(InputColumn::plainest).toList();
    try {
      call(List.of(control), _ -> true);
    } catch (BadInputException e) {
      throw new LatheException(
          "the plan refuses a row (%s), but also %s, so the fault may not be the row's"
              .formatted(reason, goodRow != null ? "one that it ran before" : "a row of zeros"),
          e);
    }
  }

  private List<RowOutcome> share(List<List<Cell>> rows, Tensors outputs) {
    if (!probed && rows.size() > 1) {
      requireIndependence(rows, outputs);
      probed = true;
    }
    return IntStream.range(0, rows.size())
        .<RowOutcome>mapToObj(
            row ->
                new RowOutcome.Scored(
                    layout.outputs().stream()
                        .map(column -> column.read(outputs.get(column.port().name()), row))
                        .toList()))
        .toList();
  }

  /** Runs one row again among copies of itself, which keeps the shapes, and so the kernels. */
  private void requireIndependence(List<List<Cell>> rows, Tensors together) {
    int row = rows.size() / 2;
    call(
        Collections.nCopies(rows.size(), rows.get(row)),
        alone -> {
          for (OutputColumn column : layout.outputs()) {
            String name = column.port().name();
            if (leaks(together.get(name), alone.get(name), row)) {
              throw new LatheException(
                  ("a row's output '%s' changes with the other rows of its batch, or at random, so"
                          + " it would depend on how the data is divided: use batchRows(1), or a"
                          + " model whose rows are independent")
                      .formatted(name));
            }
          }
          return true;
        });
  }

  /** Only floats are compared, since rounding alone can flip a label. */
  private static boolean leaks(Tensor together, Tensor alone, int row) {
    if (!together.shape().equals(alone.shape())) {
      return true;
    }
    if (!together.dataType().isFloat()) {
      return false;
    }
    long rows = together.shape().dim(0);
    long each = together.shape().size() / rows;
    double change = 0;
    double scale = 0;
    for (long i = 0; i < rows * each; i++) {
      double value = together.getDouble(i);
      double other = i / each == row ? alone.getDouble(i) : value;
      if (Double.isFinite(value) != Double.isFinite(other)) {
        return true;
      }
      if (Double.isFinite(value)) {
        scale += value * value / rows;
        change += (value - other) * (value - other);
      }
    }
    return change > LEAK * LEAK * scale;
  }

  /** Fills a fixed batch with the first row, because the model might refuse zeros. */
  private <T> T call(List<List<Cell>> rows, Function<Tensors, T> reader) {
    int size = layout.fixedBatch() ? layout.batchRows() : rows.size();
    try (Arena arena = Arena.ofShared()) {
      Map<String, Tensor> inputs = new HashMap<>();
      for (int input = 0; input < layout.inputs().size(); input++) {
        List<Cell> cells = new ArrayList<>(size);
        for (int row = 0; row < size; row++) {
          cells.add(rows.get(row < rows.size() ? row : 0).get(input));
        }
        inputs.put(layout.inputs().get(input).port().name(), Cell.stack(cells, arena));
      }
      try (Tensors outputs = plan.run(inputs)) {
        layout.outputs().forEach(column -> column.check(outputs.get(column.port().name()), size));
        return reader.apply(outputs);
      }
    }
  }
}
