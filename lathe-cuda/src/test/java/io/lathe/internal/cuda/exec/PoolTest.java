package io.lathe.internal.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.kernel.Crowd;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class PoolTest {
  private static final int FREED = 1000;

  /** A member counts its users. */
  private final Pool<AtomicInteger> pool =
      new Pool<>(4, AtomicInteger::new, member -> member.addAndGet(FREED));

  private static int occupy(AtomicInteger member) {
    member.incrementAndGet();
    LockSupport.parkNanos(Duration.ofMillis(1).toNanos());
    return member.getAndDecrement();
  }

  @Test
  void oneCallerNeedsOneMemberEvenAfterAFailure() {
    assertThatThrownBy(() -> pool.use(member -> Math.floorDiv(1, member.get())))
        .isInstanceOf(ArithmeticException.class);
    for (int call = 0; call < 10; call++) {
      assertThat(pool.use(PoolTest::occupy)).isOne();
    }
    assertThat(pool.members()).hasSize(1);
  }

  @Test
  void manyCallersShareAFewMembersUntilItCloses() throws Exception {
    List<AtomicInteger> members = new ArrayList<>();
    List<Integer> usersAtReset = new ArrayList<>();
    Crowd.callUntilClosed(
        Collections.nCopies(32, () -> assertThat(pool.use(PoolTest::occupy)).isOne()),
        3,
        () -> {
          members.addAll(pool.useAlone(one -> usersAtReset.add(one.get()), _ -> pool.members()));
          pool.close();
        });
    pool.close();

    assertThat(usersAtReset).hasSizeBetween(2, 4).containsOnly(0);
    assertThat(members).allMatch(member -> member.get() == FREED);
  }
}
