package io.lathe.internal.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class SharedCacheTest {
  private final List<String> freed = new CopyOnWriteArrayList<>();
  private final SharedCache<String, String> cache = new SharedCache<>(2, freed::add);

  private String use(String key) {
    return cache.use(key, () -> key, value -> value);
  }

  @Test
  void freesTheIdleValueThatWasUsedLongestAgo() {
    try (var _ = cache.lease("held", () -> "held")) {
      List.of("a", "b", "c").forEach(this::use);
      assertThat(freed).containsExactly("a", "b");
    }
    List.of("held", "d").forEach(this::use);
    assertThat(freed).containsExactly("a", "b", "c");
  }

  @Test
  void isBoundedByWeight() {
    SharedCache<String, String> byLength = new SharedCache<>(5, String::length, freed::add);
    for (String key : List.of("a", "bb", "cc", "ddd", "too long")) {
      assertThat(byLength.<String>use(key, () -> key, value -> value)).isEqualTo(key);
    }
    assertThat(freed).containsExactly("a", "bb", "cc", "ddd", "too long");
  }

  @Test
  void aFailureIsNotRemembered() {
    Supplier<String> failing =
        () -> {
          throw new OutOfMemoryError("no room");
        };
    assertThatThrownBy(() -> cache.lease("a", failing)).hasMessage("no room");

    assertThat(cache.contains("a")).isFalse();
    assertThat(use("a")).isEqualTo("a");
    cache.close();
    assertThat(freed).containsExactly("a");
  }

  @Test
  void makingOneValueHoldsUpOnlyThoseWhoWantItAndClosing() throws Exception {
    CompletableFuture<String> started = new CompletableFuture<>();
    CompletableFuture<String> slow = new CompletableFuture<>();
    Supplier<String> make =
        () -> {
          started.complete("");
          return slow.join();
        };
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      Future<String> first = threads.submit(() -> cache.use("slow", make, value -> value));
      started.join();
      assertThat(use("quick")).isEqualTo("quick");

      Thread closing = Thread.ofPlatform().start(cache::close);
      while (closing.isAlive() && closing.getState() != Thread.State.WAITING) {
        Thread.onSpinWait();
      }
      List<String> freedEarly = List.copyOf(freed);
      slow.complete("slow");
      closing.join();

      assertThat(freedEarly).isEmpty();
      assertThat(first.get()).isEqualTo("slow");
    }
    cache.close();
    assertThat(freed).containsExactlyInAnyOrder("slow", "quick");
    assertThatThrownBy(() -> use("quick")).hasMessage("the plan is closed");
  }

  @Test
  void underContentionEachValueIsFreedOnceAndNeverInUse() throws Exception {
    List<AtomicInteger> made = new CopyOnWriteArrayList<>();
    SharedCache<Integer, AtomicInteger> frees =
        new SharedCache<>(3, AtomicInteger::incrementAndGet);
    Supplier<AtomicInteger> make =
        () -> {
          AtomicInteger value = new AtomicInteger();
          made.add(value);
          return value;
        };
    List<Future<?>> callers = new ArrayList<>();
    try (ExecutorService threads = Executors.newFixedThreadPool(8)) {
      for (int seed = 0; seed < 8; seed++) {
        Random random = new Random(seed);
        callers.add(
            threads.submit(
                () -> {
                  for (int call = 0; call < 500; call++) {
                    try (var lease = frees.lease(random.nextInt(8), make)) {
                      assertThat(lease.value()).hasValue(0);
                    }
                  }
                }));
      }
    }
    for (Future<?> caller : callers) {
      caller.get();
    }
    assertThat(made).filteredOn(value -> value.get() == 0).hasSize(3);
    frees.close();
    assertThat(made).allMatch(value -> value.get() == 1);
  }
}
