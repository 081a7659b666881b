package io.lathe.internal.compress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RepairTest {
  private static final List<String> RANKED = IntStream.range(0, 21).mapToObj(i -> "l" + i).toList();

  @Test
  void keepsNoMoreLayersWideThanItMust() {
    for (int n = 0; n <= RANKED.size(); n++) {
      int needed = n;
      var found = Repair.search(() -> RANKED, wide -> wide, Set::size, size -> size >= needed);
      assertThat(found.passed()).isTrue();
      assertThat(found.wide()).isEqualTo(RANKED.subList(0, needed));
      assertThat(found.model()).containsExactlyElementsOf(found.wide());
    }
  }

  @Test
  void saysWhenNothingHelps() {
    var found = Repair.search(() -> RANKED, wide -> wide, Set::size, _ -> false);
    assertThat(found.passed()).isFalse();
    assertThat(found.wide()).isEqualTo(RANKED);
  }

  @Test
  void ranksNanFirst() {
    assertThat(Repair.rank(Map.of("a", 1.0, "b", Double.NaN, "c", 2.0)))
        .containsExactly("b", "c", "a");
  }
}
