package io.lathe.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;

class BatchesTest {
  private static final StructType SCALARS = new StructType().add("x", DataTypes.LongType);
  private static final StructType ARRAYS =
      new StructType().add("x", DataTypes.createArrayType(DataTypes.LongType));
  private static final Options KEEP =
      Options.DEFAULT.withBatchRows(4).withBadRows(new BadRows.Keep("why"));
  private static final long REFUSED = -1;

  @Test
  void everyRowComesBackInOrderAndOnlyBadRowsAreRefused() {
    for (int seed = 0; seed < 100; seed++) {
      Random random = new Random(seed);
      Echo plan =
          new Echo(random.nextBoolean() ? "int64 n t" : "int64 " + random.nextInt(1, 6) + " t");
      plan.function = BatchesTest::refuse;
      List<List<Long>> values = new ArrayList<>();
      int lengths = random.nextInt(1, 20);
      for (int i = random.nextInt(100); i > 0; i--) {
        values.add(
            random.nextInt(20) == 0
                ? null
                : random.longs(random.nextInt(lengths), REFUSED, 40).boxed().toList());
      }
      Options options = KEEP.withBatchRows(random.nextInt(1, 10));
      List<Row> scored =
          all(plan.score(ARRAYS, options, values.stream().map(Echo::row).iterator()));
      assertThat(scored).hasSameSizeAs(values);
      for (int i = 0; i < values.size(); i++) {
        List<Long> value = values.get(i);
        String why =
            value == null ? "the column 'x' is null" : value.contains(REFUSED) ? "no" : null;
        assertThat(Echo.get(scored.get(i), 1))
            .as("seed " + seed)
            .isEqualTo(why == null ? value : null);
        assertThat(scored.get(i).get(2)).as("seed " + seed).isEqualTo(why);
      }
    }
  }

  /** The first call is made twice, to see that rows are independent. */
  @Test
  void theLastBatchIsPaddedOnlyForAFixedSize() {
    assertThat(sizes("int64 n", 11)).containsExactly(8L, 8L, 3L);
    assertThat(sizes("int64 5", 11)).containsExactly(5L, 5L, 5L, 5L);
    assertThat(sizes("int64 5", 0)).isEmpty();
  }

  @Test
  void rowsOfOneShapeShareABatchAndARareShapeHoldsBackOnlySoMany() {
    Echo plan = new Echo("int64 n t");
    AtomicInteger read = new AtomicInteger();
    Stream<Row> endless =
        Stream.generate(read::getAndIncrement)
            .map(i -> Echo.row(Collections.nCopies(i == 0 ? 9 : 1 + i % 2, 1L)));
    assertThat(Echo.get(plan.score(ARRAYS, KEEP, endless.iterator()).next(), 1))
        .isEqualTo(Collections.nCopies(9, 1L));
    assertThat(read).hasValue(4 * ScoredRows.LOOKAHEAD);
    assertThat(plan.calls).containsOnly(Shape.of(4, 1), Shape.of(4, 2), Shape.of(1, 9));
  }

  @Test
  void byDefaultABadRowFailsTheTask() {
    Echo plan = new Echo("int64 n");
    plan.function = BatchesTest::refuse;
    assertThatThrownBy(() -> all(plan.score(SCALARS, Options.DEFAULT, rows(5, 6, REFUSED))))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("row 2 of partition 3 cannot be scored: no");
  }

  @Test
  void anEngineFaultIsNoBadRow() {
    LatheException memory = new LatheException("out of memory");
    assertThatThrownBy(() -> failing(memory, 3, 3)).isSameAs(memory);
    BadInputException lost = new BadInputException("device lost");
    assertThatThrownBy(() -> failing(lost, 1, 999))
        .hasMessageContainingAll("device lost", "but also a row of zeros");
    assertThatThrownBy(() -> failing(lost, 3, 999))
        .hasMessageContainingAll("device lost", "but also one that it ran before");
    // This one passes after the second batch has been halved down to its first row.
    assertThat(failing(lost, 3, 5))
        .map(row -> row.get(1))
        .containsExactly(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
  }

  @Test
  void anOutputThatHasNoRowsAfterAllFailsTheTask() {
    Echo plan = new Echo("int64 n");
    plan.function = _ -> Tensor.ofLongs(Shape.of(1), 7);
    assertThatThrownBy(() -> all(plan.score(SCALARS, KEEP, rows(1, 2))))
        .hasMessageContaining("is int64[1] for a batch of 2");
  }

  @Test
  void rowsThatDependOnEachOtherFailTheTaskButRoundingDoesNot() {
    assertThatThrownBy(() -> centred(1, KEEP))
        .hasMessageContainingAll("output 'y' changes with the other rows", "batchRows(1)");
    assertThat(centred(1, KEEP.withBatchRows(1))).map(row -> row.get(1)).containsOnly(0f);
    assertThat(centred(0.01f, KEEP)).hasSize(3);
  }

  /** Scores with a model that takes a share of the batch's mean from each row. */
  private static List<Row> centred(float share, Options options) {
    Echo plan = new Echo("float32 n");
    plan.function =
        x -> {
          float[] values = x.toFloats();
          float mean =
              (float)
                  LongStream.range(0, values.length)
                      .mapToDouble(x::getDouble)
                      .average()
                      .orElseThrow();
          for (int i = 0; i < values.length; i++) {
            values[i] -= share * mean;
          }
          return Tensor.of(x.shape(), values);
        };
    return all(plan.score(SCALARS, options, rows(1, 2, 9)));
  }

  /** Scores with a plan whose calls of these numbers, counted from 1, throw. */
  private static List<Row> failing(RuntimeException fault, int from, int to) {
    Echo plan = new Echo("int64 n");
    plan.function =
        x -> {
          if (plan.calls.size() >= from && plan.calls.size() <= to) {
            throw fault;
          }
          return x;
        };
    return all(plan.score(SCALARS, KEEP, rows(1, 2, 3, 4, 5, 6, 7, 8)));
  }

  private static List<Long> sizes(String type, int rows) {
    Echo plan = new Echo(type);
    assertThat(all(plan.score(SCALARS, KEEP.withBatchRows(8), rows(new long[rows])))).hasSize(rows);
    return plan.calls.stream().map(Shape::size).toList();
  }

  private static Tensor refuse(Tensor x) {
    if (Arrays.stream(x.toLongs()).anyMatch(value -> value == REFUSED)) {
      throw new BadInputException("no");
    }
    return x;
  }

  private static Iterator<Row> rows(long... values) {
    return Arrays.stream(values).mapToObj(value -> Echo.row(value)).iterator();
  }

  private static List<Row> all(Iterator<Row> rows) {
    List<Row> list = new ArrayList<>();
    rows.forEachRemaining(list::add);
    return list;
  }
}
