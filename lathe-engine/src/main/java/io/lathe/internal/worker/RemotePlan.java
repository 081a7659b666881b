package io.lathe.internal.worker;

import io.lathe.error.LatheException;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Meter;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Stands for a plan in a worker, which times its own calls. Closing it ends the worker. */
final class RemotePlan implements Plan, Meter {
  /** Nothing waits for a loser's plan but the user. */
  private static final Duration CLOSE_LIMIT = Duration.ofSeconds(10);

  private final String name;
  private final Workers workers;
  private final Worker worker;
  private final Reply.Built built;
  private final Progress progress;
  private final IdentityHashMap<Map<String, Tensor>, Integer> sent = new IdentityHashMap<>();
  private final Map<Integer, Map<String, Tensor>> openOutputs = new HashMap<>();
  private final List<Integer> closedOutputs = new ArrayList<>();
  private Map<String, Tensor> lastInputs = Map.of();
  private double slowestMillis;
  private int calls;
  private boolean closed;

  RemotePlan(String name, Workers workers, Worker worker, Reply.Built built, Progress progress) {
    this.name = name;
    this.workers = workers;
    this.worker = worker;
    this.built = built;
    this.progress = progress;
  }

  @Override
  public Signature signature() {
    return built.signature();
  }

  @Override
  public synchronized Tensors run(Map<String, Tensor> inputs) {
    return call(inputs, false).outputs();
  }

  @Override
  public synchronized Call first(Map<String, Tensor> inputs) {
    workers.silenceAllBut(worker);
    return call(inputs, true);
  }

  /** {@link WorkerCalls} says why more than the outputs comes back. */
  private Call call(Map<String, Tensor> inputs, boolean first) {
    Set<String> reused = new HashSet<>(inputs.keySet());
    reused.removeIf(input -> !Objects.equals(inputs.get(input), lastInputs.get(input)));
    lastInputs = Map.copyOf(inputs);
    String doing = first || calls == 0 ? "making its first call" : "being verified";
    int call = calls++;
    WorkerRequest request =
        new WorkerRequest.Run(call, first, inputs, reused, List.copyOf(closedOutputs));
    closedOutputs.clear();
    Reply.Ran ran = ask(request, Reply.Ran.class, doing, limit(1));
    overwrite(inputs, ran.spoiledInputs());
    ran.spoiledOutputs()
        .forEach(
            (earlier, spoiled) -> overwrite(openOutputs.getOrDefault(earlier, Map.of()), spoiled));
    openOutputs.put(call, ran.outputs());
    return new Call(Tensors.of(ran.outputs(), () -> release(call)), ran.millis());
  }

  private static void overwrite(Map<String, Tensor> ours, Map<String, Tensor> theirs) {
    theirs.forEach(
        (name, values) -> {
          Tensor tensor = ours.get(name);
          if (tensor != null) {
            tensor.data().copyFrom(values.data());
          }
        });
  }

  private synchronized void release(int call) {
    openOutputs.remove(call);
    closedOutputs.add(call);
  }

  @Override
  public synchronized List<Double> time(Map<String, Tensor> inputs, Block block) {
    workers.silenceAllBut(worker);
    Integer known = sent.get(inputs);
    int key = known == null ? sent.size() : known;
    sent.put(inputs, key);
    WorkerRequest request = new WorkerRequest.Time(key, known == null ? inputs : null, block);
    List<Double> millis =
        ask(request, Reply.Timed.class, "being timed", limit(block.calls())).millis();
    millis.forEach(each -> slowestMillis = Math.max(slowestMillis, each));
    return millis;
  }

  /** Allows for calls, and an untimed one, that are as slow as the slowest so far. */
  private Duration limit(int count) {
    return workers.timeout().plusMillis((long) ((count + 1) * slowestMillis));
  }

  @Override
  public synchronized void awaitIdle() {
    worker.settle();
  }

  @Override
  public Duration cpuTime() {
    return worker.cpuTime();
  }

  @Override
  public double setupSeconds() {
    return built.setupSeconds();
  }

  @Override
  public synchronized Memory memory() {
    return ask(
        new WorkerRequest.ReadMemory(), Memory.class, "telling its memory", workers.timeout());
  }

  synchronized <T> T ask(WorkerRequest request, Class<T> answer, String doing, Duration limit) {
    if (closed) {
      throw new IllegalStateException("the plan is closed");
    }
    return worker.ask(request, answer, doing, limit, progress);
  }

  /** Closes the plan in the worker, which lives on. */
  void closeThere() {
    Duration limit = Collections.min(List.of(CLOSE_LIMIT, workers.timeout()));
    ask(new WorkerRequest.Close(), Reply.Done.class, "closing its plan", limit);
  }

  /** Ends the worker without asking it. */
  synchronized void abandon() {
    closed = true;
    worker.kill();
  }

  @Override
  public synchronized void close() {
    try {
      if (!closed && worker.isAlive()) {
        closeThere();
      }
    } catch (LatheException e) {
      progress.notice(name + " did not close properly: " + e.getMessage());
    } finally {
      abandon();
    }
  }
}
