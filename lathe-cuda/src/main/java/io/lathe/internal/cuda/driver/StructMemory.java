package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Native memory for the structs that one call of the driver reads, for one thread at a time. They
 * are laid out as words on the heap and copied at once, which is quick even in code that the JIT
 * has not compiled.
 */
public final class StructMemory {
  private static final int ALIGNMENT = 64;

  private MemorySegment memory = MemorySegment.NULL;

  /** Returns the address of the first of so many words. */
  long reserve(int words) {
    if (8L * words > memory.byteSize()) {
      memory = Arena.ofAuto().allocate(16L * words, ALIGNMENT);
    }
    return memory.address();
  }

  /** Fills what was reserved, and returns it. */
  MemorySegment write(long[] words) {
    MemorySegment.copy(words, 0, memory, JAVA_LONG, 0, words.length);
    return memory;
  }

  /** Returns the first words. */
  long[] read(int count) {
    long[] words = new long[count];
    MemorySegment.copy(memory, JAVA_LONG, 0, words, 0, count);
    return words;
  }

  /** Sets one of the C ints that lie side by side from a word on, and that are still 0. */
  static void putInt(long[] words, int first, int index, int value) {
    words[first + index / 2] |= Integer.toUnsignedLong(value) << (index % 2 * Integer.SIZE);
  }
}
