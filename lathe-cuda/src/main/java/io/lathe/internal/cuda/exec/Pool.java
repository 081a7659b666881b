package io.lathe.internal.cuda.exec;

import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A bounded number of things that each serve one thread at a time. One is made only when all others
 * are busy; at the limit, threads wait in the order of their arrival.
 */
final class Pool<T> implements AutoCloseable {
  private final int limit;
  private final Supplier<T> make;
  private final Consumer<T> free;
  private final Semaphore turns;
  private final Deque<T> idle = new ConcurrentLinkedDeque<>();
  private final List<T> members = new CopyOnWriteArrayList<>();
  private volatile boolean closed;

  Pool(int limit, Supplier<T> make, Consumer<T> free) {
    this.limit = limit;
    this.make = make;
    this.free = free;
    this.turns = new Semaphore(limit, true);
  }

  <R> R use(Function<T, R> work) {
    turns.acquireUninterruptibly();
    try {
      return lend(work);
    } finally {
      turns.release();
    }
  }

  /** Waits until all members are idle, resets each, and keeps others out during the work. */
  <R> R useAlone(Consumer<T> reset, Function<T, R> work) {
    turns.acquireUninterruptibly(limit);
    try {
      members.forEach(reset);
      return lend(work);
    } finally {
      turns.release(limit);
    }
  }

  /** Returns all that have been made, busy or not. */
  List<T> members() {
    checkOpen();
    return List.copyOf(members);
  }

  private <R> R lend(Function<T, R> work) {
    checkOpen();
    T member = idle.pollFirst();
    if (member == null) {
      member = make.get();
      members.add(member);
    }
    try {
      return work.apply(member);
    } finally {
      idle.addFirst(member);
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the plan is closed");
    }
  }

  @Override
  public void close() {
    closed = true;
    turns.acquireUninterruptibly(limit);
    try {
      members.forEach(free);
      members.clear();
      idle.clear();
    } finally {
      turns.release(limit);
    }
  }
}
