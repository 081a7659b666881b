package io.lathe.langchain4j;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * Groups texts of like length, so that little of a call is padding.
 *
 * @param tokens the most rows times length of a call, unless one text alone is longer
 * @param fillsCalls whether a call takes texts of any length, as suits a GPU, where calls cost more
 *     than padding does
 * @param fixedRows the batch size, if the model has only one
 * @param fixedLength likewise
 */
record Batcher(int tokens, boolean fillsCalls, OptionalInt fixedRows, OptionalInt fixedLength) {
  /**
   * One call.
   *
   * @param texts the positions of its texts, which may be fewer than its rows
   */
  record Batch(List<Integer> texts, int rows, int length) {}

  List<Batch> split(int[] lengths) {
    List<Integer> order =
        IntStream.range(0, lengths.length)
            .boxed()
            .sorted(Comparator.comparingInt(text -> -lengths[text]))
            .toList();
    List<Batch> batches = new ArrayList<>();
    int from = 0;
    while (from < order.size()) {
      int length = fixedLength.orElse(lengths[order.get(from)]);
      int room = fixedRows.orElse(Math.max(1, tokens / length));
      int to = from + 1;
      while (to < order.size() && to - from < room && fits(lengths[order.get(to)], length)) {
        to++;
      }
      batches.add(new Batch(order.subList(from, to), fixedRows.orElse(to - from), length));
      from = to;
    }
    return batches;
  }

  /** Rows that are paid for anyway take any text. Otherwise a much shorter one starts a call. */
  private boolean fits(int text, int length) {
    return fillsCalls
        || fixedRows.isPresent()
        || fixedLength.orElse(text) >= length - length / 8 - 1;
  }
}
