package io.lathe.internal.util;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/**
 * Values that are slow to make and must not be freed while in use. Each is made once, by the first
 * thread that asks, and only those who want the same one wait. Beyond the capacity, the idle values
 * that were used longest ago are freed. A failure is not remembered.
 */
public final class SharedCache<K, V> implements AutoCloseable {
  private static final class Entry<V> {
    final CompletableFuture<V> value = new CompletableFuture<>();
    int users;
    long weight;
  }

  /** Keeps a value from being freed, until it is closed, once. */
  public final class Lease implements AutoCloseable {
    private final Entry<V> entry;

    private Lease(Entry<V> entry) {
      this.entry = entry;
    }

    public V value() {
      return Parallel.join(entry.value);
    }

    @Override
    public void close() {
      release(entry);
    }
  }

  private final long capacity;
  private final ToLongFunction<V> weigh;
  private final Consumer<V> free;

  private final ReentrantLock lock = new ReentrantLock();
  private final Condition unused = lock.newCondition();
  private final Map<K, Entry<V>> entries = new LinkedHashMap<>(16, 0.75f, true);
  private long weight;
  private int leases;
  private boolean closed;

  /** Keeps so many values. With none, it still shares those that are in use. */
  public SharedCache(int count, Consumer<V> free) {
    this(count, _ -> 1, free);
  }

  public SharedCache(long capacity, ToLongFunction<V> weigh, Consumer<V> free) {
    this.capacity = capacity;
    this.weigh = weigh;
    this.free = free;
  }

  public <R> R use(K key, Supplier<V> make, Function<V, R> work) {
    try (Lease lease = lease(key, make)) {
      return work.apply(lease.value());
    }
  }

  /** Returns a lease on a value that is ready. The key must never change. */
  public Lease lease(K key, Supplier<V> make) {
    Entry<V> entry;
    boolean first;
    lock.lock();
    try {
      if (closed) {
        throw new IllegalStateException("the plan is closed");
      }
      entry = entries.get(key);
      first = entry == null;
      if (entry == null) {
        entry = new Entry<>();
        entries.put(key, entry);
      }
      entry.users++;
      leases++;
    } finally {
      lock.unlock();
    }
    try {
      if (first) {
        fill(key, entry, make);
      }
      Parallel.join(entry.value);
      return new Lease(entry);
    } catch (RuntimeException | Error e) {
      release(entry);
      throw e;
    }
  }

  /** Whether a key's value has been made, so that asking for it does not wait. */
  public boolean isReady(K key) {
    return locked(
        () -> Optional.ofNullable(entries.get(key)).filter(e -> e.value.isDone()).isPresent());
  }

  /** Whether the value has been made. One that is still in the making may yet fail. */
  public boolean contains(K key) {
    return locked(() -> entries.containsKey(key) && entries.get(key).value.isDone());
  }

  private void fill(K key, Entry<V> entry, Supplier<V> make) {
    V value;
    try {
      value = make.get();
    } catch (RuntimeException | Error e) {
      locked(() -> entries.remove(key));
      entry.value.completeExceptionally(e);
      throw e;
    }
    List<V> evicted =
        locked(
            () -> {
              entry.weight = weigh.applyAsLong(value);
              weight += entry.weight;
              entry.value.complete(value);
              return evict();
            });
    evicted.forEach(free);
  }

  private void release(Entry<V> entry) {
    try {
      List<V> evicted =
          locked(
              () -> {
                entry.users--;
                return evict();
              });
      evicted.forEach(free);
    } finally {
      // Only now, so that closing also waits for what is being freed.
      lock.lock();
      try {
        if (--leases == 0) {
          unused.signalAll();
        }
      } finally {
        lock.unlock();
      }
    }
  }

  private List<V> evict() {
    List<V> evicted = new ArrayList<>();
    Iterator<Entry<V>> oldestFirst = entries.values().iterator();
    while (weight > capacity && oldestFirst.hasNext()) {
      Entry<V> entry = oldestFirst.next();
      if (entry.users == 0) {
        oldestFirst.remove();
        weight -= entry.weight;
        evicted.add(entry.value.resultNow());
      }
    }
    return evicted;
  }

  private <R> R locked(Supplier<R> work) {
    lock.lock();
    try {
      return work.get();
    } finally {
      lock.unlock();
    }
  }

  /** Refuses new leases, waits for the end of the others, and frees every value. */
  @Override
  public void close() {
    lock.lock();
    try {
      closed = true;
      while (leases > 0) {
        unused.awaitUninterruptibly();
      }
      List<Entry<V>> all = List.copyOf(entries.values());
      entries.clear();
      all.forEach(entry -> free.accept(entry.value.resultNow()));
    } finally {
      lock.unlock();
    }
  }
}
