package io.lathe.internal.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OutputMemoryTest {
  private final OutputMemory memory = new OutputMemory();

  private Tensors allocate(long... counts) {
    SequencedMap<String, View> views = new LinkedHashMap<>();
    for (long count : counts) {
      views.put("y" + views.size(), View.temporary(ElementType.F32, Shape.of(count)));
    }
    return memory.allocate(views);
  }

  @Test
  void closedOutputsThrowRatherThanShowALaterCallsValues() {
    Tensors first = allocate(100_000);
    Tensor kept = first.get("y0");
    long address = kept.data().address();
    first.close();

    assertThat(allocate(90_000).get("y0").data().address()).isEqualTo(address);
    assertThatThrownBy(kept::toFloats).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void closedOutputsKeepTheirValuesWhileTheirMemoryIsNotUsedAgain() {
    Tensors first = allocate(100_000);
    Tensor kept = first.get("y0");
    kept.data().fill((byte) 0);
    first.close();

    allocate(400_000).get("y0").data().fill((byte) 1);

    assertThat(kept.toFloats()).containsOnly(0);
  }

  @Test
  void openOutputsNeverShareMemory() {
    allocate(100_001, 0, 7).close();
    List<Tensor> all = new ArrayList<>();
    for (int call = 0; call < 3; call++) {
      all.addAll(allocate(100_001, 0, 7).asMap().values());
    }
    memory.clear();
    System.gc();

    IntStream.range(0, all.size()).forEach(i -> all.get(i).data().fill((byte) i));
    for (int i = 0; i < all.size(); i++) {
      MemorySegment data = all.get(i).data();
      MemorySegment own = Arena.ofAuto().allocate(data.byteSize()).fill((byte) i);
      assertThat(data.mismatch(own)).isEqualTo(-1);
    }
  }
}
