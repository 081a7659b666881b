package io.lathe.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CoresTest {
  /** Four cores, of which each is two processors: 0 and 4, 1 and 5, and so on. */
  private static final String CPUINFO =
      IntStream.range(0, 8)
          .mapToObj(i -> "processor\t: %s\nphysical id\t: 0\ncore id\t: %s\n\n".formatted(i, i % 4))
          .collect(Collectors.joining());

  @Test
  void countsTheCoresBehindTheMask() {
    Set<Integer> mask = Cores.mask("Cpus_allowed:\t13\nCpus_allowed_list:\t0-1,4\n");
    assertThat(mask).containsExactlyInAnyOrder(0, 1, 4);
    assertThat(Cores.physical(CPUINFO, mask)).isEqualTo(2);
  }

  @Test
  void aMaskInOtherNumbersAndAMissingTopologyAreNotMisread() {
    assertThat(Cores.physical(CPUINFO, Set.of(7, 40))).isEqualTo(4);
    assertThat(Cores.physical("processor\t: 0\nCPU part\t: 0xd0c\n", Set.of(0))).isZero();
  }
}
