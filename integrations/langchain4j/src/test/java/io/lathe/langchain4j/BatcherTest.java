package io.lathe.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.langchain4j.Batcher.Batch;
import java.util.List;
import java.util.OptionalInt;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BatcherTest {
  private static final OptionalInt OPEN = OptionalInt.empty();

  @Test
  void everyTextIsInOneCallThatHoldsIt() {
    Random random = new Random(9);
    for (int trial = 0; trial < 300; trial++) {
      int limit = random.nextInt(3, 600);
      Batcher batcher =
          new Batcher(
              random.nextInt(3, 4000),
              random.nextBoolean(),
              random.nextInt(4) == 0 ? OptionalInt.of(random.nextInt(1, 9)) : OPEN,
              random.nextInt(4) == 0 ? OptionalInt.of(limit) : OPEN);
      int[] lengths = random.ints(random.nextInt(60), 3, limit + 1).toArray();
      List<Batch> batches = batcher.split(lengths);
      assertThat(batches.stream().flatMap(batch -> batch.texts().stream()).sorted().toList())
          .isEqualTo(IntStream.range(0, lengths.length).boxed().toList());
      for (Batch batch : batches) {
        assertThat(batch.texts())
            .hasSizeBetween(1, batch.rows())
            .allMatch(text -> lengths[text] <= batch.length());
        assertThat(batch.length()).isBetween(batcher.fixedLength().orElse(3), limit);
        int most = Math.max(1, batcher.tokens() / batch.length());
        assertThat(batch.rows())
            .isBetween(batcher.fixedRows().orElse(1), batcher.fixedRows().orElse(most));
      }
    }
  }

  @Test
  void shortTextsAreNotPaddedToALongOne() {
    assertThat(new Batcher(512, false, OPEN, OPEN).split(new int[] {9, 100, 10, 96}))
        .containsExactly(new Batch(List.of(1, 3), 2, 100), new Batch(List.of(2, 0), 2, 10));
  }

  @Test
  void aGpuGetsFullCallsOfTheLongestTextsOwnLength() {
    assertThat(new Batcher(310, true, OPEN, OPEN).split(new int[] {9, 100, 10, 96, 7}))
        .containsExactly(new Batch(List.of(1, 3, 2), 3, 100), new Batch(List.of(0, 4), 2, 9));
  }
}
