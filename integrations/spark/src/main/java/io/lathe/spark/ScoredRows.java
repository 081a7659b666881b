package io.lathe.spark;

import io.lathe.error.BadInputException;
import io.lathe.tensor.Shape;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.SequencedMap;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.jspecify.annotations.Nullable;

/** A partition's rows with their outputs, in their order. Rows of the same shapes share a batch. */
final class ScoredRows implements Iterator<Row> {
  /** How many batches' worth of rows are read ahead to fill the batch of the first. */
  static final int LOOKAHEAD = 8;

  private final Iterator<Row> source;
  private final BatchLayout layout;
  private final Batches batches;
  private final BadRows policy;
  private final int partition;

  private final Deque<Pending> queue = new ArrayDeque<>();

  /** The queue's rows that have no outcome yet, by their shapes, with the oldest row first. */
  private final SequencedMap<List<Shape>, List<Pending>> waiting = new LinkedHashMap<>();

  private long position;
  private @Nullable Row ready;

  private static final class Pending {
    final Row row;
    List<Cell> cells = List.of();
    @Nullable RowOutcome outcome;

    Pending(Row row) {
      this.row = row;
    }
  }

  ScoredRows(
      Iterator<Row> source, BatchLayout layout, Batches batches, BadRows policy, int partition) {
    this.source = source;
    this.layout = layout;
    this.batches = batches;
    this.policy = policy;
    this.partition = partition;
  }

  @Override
  public boolean hasNext() {
    while (ready == null) {
      Pending first = queue.peekFirst();
      if (first != null && first.outcome != null) {
        ready = finish(first.row, first.outcome);
        queue.removeFirst();
        position++;
      } else if (queue.size() < (long) LOOKAHEAD * layout.batchRows() && source.hasNext()) {
        admit(source.next());
      } else if (first != null) {
        run(waiting.firstEntry().getKey());
      } else {
        return false;
      }
    }
    return true;
  }

  @Override
  public Row next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    Row row = Objects.requireNonNull(ready);
    ready = null;
    return row;
  }

  private void admit(Row row) {
    Pending pending = new Pending(row);
    queue.addLast(pending);
    try {
      pending.cells = layout.read(row);
    } catch (BadRow e) {
      pending.outcome = new RowOutcome.Refused(String.valueOf(e.getMessage()));
      return;
    }
    List<Shape> shapes = pending.cells.stream().map(Cell::shape).toList();
    List<Pending> batch = waiting.computeIfAbsent(shapes, _ -> new ArrayList<>());
    batch.add(pending);
    if (batch.size() == layout.batchRows()) {
      run(shapes);
    }
  }

  private void run(List<Shape> shapes) {
    List<Pending> batch = Objects.requireNonNull(waiting.remove(shapes));
    List<RowOutcome> outcomes = batches.run(batch.stream().map(pending -> pending.cells).toList());
    for (int i = 0; i < batch.size(); i++) {
      batch.get(i).outcome = outcomes.get(i);
      batch.get(i).cells = List.of();
    }
  }

  /** Returns nothing for a row that is dropped. */
  private @Nullable Row finish(Row row, RowOutcome outcome) {
    @Nullable Object[] values = new Object[layout.schema().size()];
    for (int i = 0; i < row.size(); i++) {
      values[i] = row.get(i);
    }
    switch (outcome) {
      case RowOutcome.Scored(List<Object> outputs) ->
          System.arraycopy(outputs.toArray(), 0, values, row.size(), outputs.size());
      case RowOutcome.Refused(String reason) -> {
        switch (policy) {
          case BadRows.Keep _ -> values[values.length - 1] = reason;
          case BadRows.Drop drop -> {
            drop.count().add(1L);
            return null;
          }
          case BadRows.Fail _ ->
              throw new BadInputException(
                  "row %s of partition %s cannot be scored: %s (keepBadRows or dropBadRows would go on)"
                      .formatted(position, partition, reason));
        }
      }
    }
    return RowFactory.create(values);
  }
}
