package io.lathe.spark;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;

/**
 * One row's share of an input tensor.
 *
 * @param shape without the batch axis
 * @param bytes the elements, on the heap, unless they are strings
 */
record Cell(DataType type, Shape shape, MemorySegment bytes, List<String> strings) {
  private static final long ALIGNMENT = 64;

  static Cell zeros(DataType type, Shape shape) {
    int count = Math.toIntExact(shape.size());
    return new Cell(
        type,
        shape,
        MemorySegment.ofArray(new byte[Math.toIntExact(type.byteSize(count))]),
        Collections.nCopies(type == DataType.STRING ? count : 0, ""));
  }

  /** Joins cells of one type and shape along a new first axis. */
  static Tensor stack(List<Cell> cells, Arena arena) {
    Cell first = cells.getFirst();
    Shape shape =
        Shape.of(
            LongStream.concat(LongStream.of(cells.size()), LongStream.of(first.shape.toArray()))
                .toArray());
    if (first.type == DataType.STRING) {
      return Tensor.ofStrings(
          shape, cells.stream().flatMap(cell -> cell.strings.stream()).toList());
    }
    long each = first.bytes.byteSize();
    MemorySegment data = arena.allocate(each * cells.size(), ALIGNMENT);
    for (int i = 0; i < cells.size(); i++) {
      MemorySegment.copy(cells.get(i).bytes, 0, data, i * each, each);
    }
    return Tensor.wrap(first.type, shape, data);
  }
}
