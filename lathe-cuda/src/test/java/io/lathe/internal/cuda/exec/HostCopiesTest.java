package io.lathe.internal.cuda.exec;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class HostCopiesTest {
  private final Random random = new Random(1);

  private List<HostCopies.Span> spans(Arena arena, int count) {
    List<HostCopies.Span> spans = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      byte[] bytes = new byte[1 + random.nextInt(2 << 20)];
      random.nextBytes(bytes);
      bytes[0] = 1;
      MemorySegment from = arena.allocateFrom(JAVA_BYTE, bytes).asReadOnly();
      spans.add(new HostCopies.Span(from, Arena.ofAuto().allocate(bytes.length)));
    }
    return spans;
  }

  @Test
  void copiesWhatIsAwaitedAndNothingThatIsNotReleased() {
    for (int round = 0; round < 10; round++) {
      try (Arena arena = round % 2 == 0 ? Arena.ofShared() : Arena.ofConfined()) {
        List<HostCopies.Span> spans = spans(arena, 6);
        try (HostCopies copies = new HostCopies(spans)) {
          for (int i = 0; i < 5; i++) {
            copies.release(i + 1);
            copies.await(i + 1);
            assertThat(spans.get(i).to().mismatch(spans.get(i).from())).isEqualTo(-1);
            assertThat(spans.get(i + 1).to().get(JAVA_BYTE, 0)).isZero();
          }
        }
        assertThat(spans.getLast().to().get(JAVA_BYTE, 0)).isZero();
      }
    }
  }

  @Test
  void aFreedSourceIsTheOwnersError() {
    List<HostCopies.Span> spans;
    try (Arena arena = Arena.ofShared()) {
      spans = spans(arena, 8);
    }
    try (HostCopies copies = new HostCopies(spans)) {
      copies.release(8);

      assertThatThrownBy(() -> copies.await(8)).isInstanceOf(IllegalStateException.class);
    }
  }
}
