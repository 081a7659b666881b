package io.lathe.internal.kernel.lower;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LayoutTest {
  private static long[] addresses(Layout layout) {
    return LongStream.range(0, layout.shape().size())
        .map(
            index -> {
              long address = 0;
              long rest = index;
              for (int axis = layout.shape().rank() - 1; axis >= 0; axis--) {
                address += rest % layout.shape().dim(axis) * layout.stride(axis);
                rest /= layout.shape().dim(axis);
              }
              return address;
            })
        .toArray();
  }

  private static Shape shapeOf72(Random random) {
    long[] dims = {1, 1, 1, 1};
    for (int prime : new int[] {2, 2, 2, 3, 3}) {
      dims[random.nextInt(dims.length)] *= prime;
    }
    return Shape.of(dims);
  }

  @Test
  void aReshapedViewVisitsTheSameAddressesInTheSameOrder() {
    Random random = new Random(1);
    int views = 0;
    for (int trial = 0; trial < 2000; trial++) {
      List<Integer> order = new ArrayList<>(IntStream.range(0, 4).boxed().toList());
      Collections.shuffle(order, random);
      Layout layout =
          Layout.dense(Dims.of(shapeOf72(random)), order.stream().mapToInt(a -> a).toArray());
      Shape target = shapeOf72(random);

      Optional<Layout> reshaped = layout.reshape(Dims.of(target));

      if (layout.isRowMajor()) {
        assertThat(reshaped).contains(Layout.rowMajor(target));
      } else if (reshaped.isPresent()) {
        views++;
        assertThat(addresses(reshaped.get())).isEqualTo(addresses(layout));
      }
    }
    assertThat(views).isGreaterThan(50);
  }

  @Test
  void aSliceOfChannelsKeepsThePitchAndLosesAlignmentWithItsOffset() {
    View whole = View.temporary(ElementType.F16, Shape.of(2, 5, 40));

    assertThat(whole.slice(2, 8, 16, 1).rowPitch()).contains(Size.of(40));
    assertThat(whole.slice(2, 8, 16, 1).rowAlignment()).isEqualTo(8);
    assertThat(whole.slice(2, 6, 16, 1).rowAlignment()).isEqualTo(2);
    assertThat(whole.slice(1, 0, 3, 1).rowPitch()).isEmpty();
    assertThat(whole.slice(2, 0, 8, 2).rowPitch()).isEmpty();
  }
}
