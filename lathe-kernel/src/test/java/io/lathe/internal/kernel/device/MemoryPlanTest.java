package io.lathe.internal.kernel.device;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MemoryPlanTest {
  private record Use(List<View> operands) implements Launch {}

  private static View bytes(long count) {
    return View.temporary(ElementType.U8, Shape.of(count));
  }

  private static View edge(String name, boolean isInput, long count) {
    return new View(
        new Buffer.Edge(name, isInput, ElementType.U8, Size.of(count)),
        0,
        Layout.rowMajor(Shape.of(count)));
  }

  @Test
  void aChainNeedsRoomForTwoOfItsValues() {
    List<Launch> chain = new ArrayList<>();
    View value = edge("x", true, 1024);
    for (int i = 0; i < 10; i++) {
      View next = bytes(1024);
      chain.add(new Use(List.of(value, next)));
      value = next;
    }

    assertThat(MemoryPlan.of(chain).bytes()).isEqualTo(2048);
  }

  /** Each value of the first half lives until its mirror image in the second reads it. */
  @Test
  void fiftyThousandLaunchesWithHalfOfTheirValuesAliveAreNoObstacle() {
    int depth = 25_000;
    List<View> skips = new ArrayList<>();
    List<Launch> launches = new ArrayList<>();
    for (int i = 0; i < depth; i++) {
      skips.add(bytes(256L << (i % 2)));
      launches.add(new Use(List.of(skips.getLast())));
    }
    skips.reversed().forEach(skip -> launches.add(new Use(List.of(skip))));

    MemoryPlan plan = MemoryPlan.of(launches);

    assertThat(plan.bytes()).isEqualTo(384L * depth);
    assertThat(plan.offsets().values()).doesNotHaveDuplicates();
  }

  @Test
  void theTreeFindsTheLowestGapAsASearchOfAllBytesDoes() {
    for (int seed = 0; seed < 50; seed++) {
      Random random = new Random(seed);
      Occupancy arena = new Occupancy(0, 36);
      List<BitSet> taken = Stream.generate(BitSet::new).limit(37).toList();
      for (int buffer = 0; buffer < 60; buffer++) {
        int from = random.nextInt(37);
        int to = Math.min(36, from + random.nextInt(12));
        int size = 1 + random.nextInt(9);
        BitSet busy = new BitSet();
        taken.subList(from, to + 1).forEach(busy::or);
        int start =
            IntStream.iterate(0, at -> at + 1)
                .filter(at -> busy.get(at, at + size).isEmpty())
                .findFirst()
                .orElseThrow();

        assertThat(arena.take(from, to, size)).as("seed %s", seed).isEqualTo(start);
        taken.subList(from, to + 1).forEach(bytes -> bytes.set(start, start + size));
      }
    }
  }

  /** Plays random programs on an arena in which each byte records whose it is. */
  @Test
  void nothingIsOverwrittenBeforeItsLastRead() {
    for (int seed = 0; seed < 200; seed++) {
      Random random = new Random(seed);
      List<View> values = new ArrayList<>(List.of(edge("a", true, 700), edge("b", true, 300)));
      List<Launch> launches = new ArrayList<>();
      for (int i = 0; i < 20; i++) {
        View result = i % 7 == 6 ? edge("y" + i, false, 500) : bytes(1 + random.nextInt(2000));
        launches.add(
            new Use(List.of(values.get(random.nextInt(values.size())), values.getLast(), result)));
        values.add(result);
      }
      MemoryPlan plan = MemoryPlan.of(launches);
      Buffer[] owners = new Buffer[(int) plan.bytes()];

      values.subList(0, 2).stream()
          .filter(v -> plan.offsets().containsKey(v.buffer()))
          .forEach(v -> write(plan, owners, v));
      for (Launch launch : launches) {
        write(plan, owners, launch.operands().getLast());
        launch.operands().forEach(view -> assertIntact(plan, owners, view));
      }
      values.stream()
          .skip(2)
          .filter(View::isEdge)
          .forEach(view -> assertIntact(plan, owners, view));
    }
  }

  private static void write(MemoryPlan plan, Buffer[] owners, View view) {
    int start = (int) plan.offset(view.buffer());
    assertThat(start % 256).isZero();
    Arrays.fill(owners, start, start + (int) view.buffer().bytes(), view.buffer());
  }

  private static void assertIntact(MemoryPlan plan, Buffer[] owners, View view) {
    int start = (int) plan.offset(view.buffer());
    assertThat(Arrays.stream(owners, start, start + (int) view.buffer().bytes()).distinct())
        .containsExactly(view.buffer());
  }
}
