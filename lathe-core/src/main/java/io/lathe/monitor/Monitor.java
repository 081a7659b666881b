package io.lathe.monitor;

import io.lathe.error.BadInputException;
import io.lathe.internal.machine.ProcessMemory;
import io.lathe.internal.monitor.TunedFor;
import io.lathe.internal.util.Internal;
import io.lathe.model.Signature;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Counts and times a live plan's calls, sends Flight Recorder events, and flags drift from what its
 * bundle was tuned for. Safe from many threads, and bounded in memory. It never reads a tensor's
 * values, starts no thread, and needs only lathe-core.
 *
 * {@snippet :
 * Monitor monitor = Monitor.builder(Bundle.open(folder)).tunedFor(folder).build();
 * Plan plan = monitor.plan();
 * }
 */
public final class Monitor {
  private final String name;
  private final Plan live;
  private final Plan plan;
  private final Progress progress;
  private final LongSupplier clock;
  private final long start;
  private final long repeatedBefore;
  private final SeriesTable table;
  private final @Nullable Windows windows;
  private final LongAdder failures = new LongAdder();
  private final List<CallListener> listeners = new CopyOnWriteArrayList<>();
  private volatile boolean closed;

  private Monitor(Builder settings, String name, TunedFor tunedFor) {
    this.name = name;
    this.live = settings.live;
    this.progress = settings.progress;
    this.clock = settings.clock;
    this.start = clock.getAsLong();
    this.repeatedBefore = live.repeatedCalls();
    boolean known = !tunedFor.cases().isEmpty();
    this.table =
        new SeriesTable(
            tunedFor, known ? series -> Flight.current().unplanned(name, series) : _ -> {});
    this.windows =
        known ? new Windows(table, settings.rules, start, settings.window, this::drifted) : null;
    this.plan = live instanceof DevicePlan device ? new OnDevice(device) : new OnHost();
  }

  public static Builder builder(Plan live) {
    return new Builder(live);
  }

  /**
   * Returns the plan to call in place of the live one, which closing it closes. It is a {@link
   * DevicePlan} if that is.
   */
  public Plan plan() {
    return plan;
  }

  /** Returns the figures so far. Calls may go on meanwhile, and the plan may be closed. */
  public Snapshot snapshot() {
    long now = clock.getAsLong();
    Windows.Verdict verdict = new Windows.Verdict(0, List.of());
    if (windows != null) {
      windows.advance(now);
      verdict = windows.verdict();
    }
    return new Snapshot(
        name,
        (now - start) / 1e9,
        failures.sum(),
        live.repeatedCalls() - repeatedBefore,
        table.read(),
        ProcessMemory.resident(),
        live instanceof DevicePlan device ? (Long) (closed ? 0 : device.deviceBytes()) : null,
        verdict.windows(),
        verdict.drifts());
  }

  /** Tells a listener of each timed call from now on, on the caller's thread. */
  public void listen(CallListener listener) {
    listeners.add(listener);
  }

  private void drifted(Snapshot.Drift drift, boolean isNew) {
    Flight.current().drifted(name, drift);
    try {
      if (isNew) {
        progress.notice(name + " has drifted: " + drift.message());
      }
    } catch (RuntimeException e) {
      ignore(e);
    }
  }

  private void count(Series series, long now) {
    series.calls.increment();
    if (windows != null) {
      windows.advance(now);
    }
  }

  private void tell(Series series, long nanos) {
    for (int i = 0; i < listeners.size(); i++) {
      try {
        listeners.get(i).timed(series.caseName(), nanos);
      } catch (RuntimeException e) {
        ignore(e);
      }
    }
  }

  /** A call that has succeeded must not fail for the sake of a record of it. */
  private static void ignore(RuntimeException e) {
    System.getLogger(Monitor.class.getName()).log(Level.DEBUG, "a monitor's listener failed", e);
  }

  private class OnHost implements Plan {
    @Override
    public Signature signature() {
      return live.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      Flight flight = Flight.current();
      Object event = flight.begin();
      Series series = null;
      try {
        long before = clock.getAsLong();
        Tensors outputs = live.run(inputs);
        long after = clock.getAsLong();
        series = table.of(inputs, Tensor::shape);
        series.times.add(after - before);
        count(series, after);
        tell(series, after - before);
        return outputs;
      } finally {
        if (series == null) {
          failures.increment();
        }
        if (event != null) {
          flight.end(event, name, series);
        }
      }
    }

    @Override
    public long repeatedCalls() {
      return live.repeatedCalls();
    }

    @Override
    public void close() {
      closed = true;
      Flight.closed(Monitor.this);
      live.close();
    }
  }

  private final class OnDevice extends OnHost implements DevicePlan {
    private final DevicePlan device;

    OnDevice(DevicePlan device) {
      this.device = device;
    }

    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      return device.outputTypes(inputs);
    }

    /** Counts the call, but gives it no time: it has only been queued when this returns. */
    @Override
    public void enqueue(
        Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream) {
      try {
        device.enqueue(inputs, outputs, stream);
      } catch (RuntimeException | Error e) {
        failures.increment();
        throw e;
      }
      count(table.of(inputs, DeviceTensor::shape), clock.getAsLong());
    }

    @Override
    public void synchronize(long stream) {
      try {
        device.synchronize(stream);
      } catch (RuntimeException | Error e) {
        failures.increment();
        throw e;
      }
    }

    @Override
    public long deviceBytes() {
      return device.deviceBytes();
    }
  }

  /** Collects a monitor's settings. Each throws {@link BadInputException} for a senseless value. */
  public static final class Builder {
    private final Plan live;
    private @Nullable Path bundle;
    private @Nullable String name;
    private TunedFor tunedFor = TunedFor.UNKNOWN;
    private long window = Duration.ofMinutes(1).toNanos();
    private DriftRules rules = DriftRules.DEFAULT;
    private Progress progress = Progress.LOGGED;
    private LongSupplier clock = System::nanoTime;

    private Builder(Plan live) {
      this.live = live;
    }

    /**
     * Names the plan's bundle. Without it, or its report, no shape is unplanned and none drifts.
     */
    public Builder tunedFor(Path folder) {
      this.bundle = folder;
      return this;
    }

    /**
     * Says what the plan was tuned for.
     *
     * @hidden
     */
    @Internal
    public Builder tunedFor(TunedFor known) {
      this.tunedFor = known;
      return this;
    }

    /** Names the plan in events and meters. The default is the name of the bundle's folder. */
    public Builder name(String plan) {
      this.name = plan;
      return this;
    }

    /** Sets how often drift is judged, each minute by default. A window also needs 100 calls. */
    public Builder window(Duration length) {
      if (!length.isPositive() || length.toDays() > 365) {
        throw new BadInputException("the window must be more than zero, and at most a year");
      }
      this.window = length.toNanos();
      return this;
    }

    /** Sets the value above which a kind of drift is flagged; infinity switches it off. */
    public Builder limit(Snapshot.Drift.Kind kind, double limit) {
      double least = kind == Snapshot.Drift.Kind.LATENCY ? 1 : 0;
      if (!(limit >= least)) {
        throw new BadInputException(
            "the limit of %s must be %s or more, not %s".formatted(kind, least, limit));
      }
      this.rules =
          switch (kind) {
            case SHAPES -> new DriftRules(limit, rules.maxMixShift(), rules.maxSlowdown());
            case MIX -> new DriftRules(rules.maxUnplanned(), limit, rules.maxSlowdown());
            case LATENCY -> new DriftRules(rules.maxUnplanned(), rules.maxMixShift(), limit);
          };
      return this;
    }

    /** Hears when a drift begins, on a caller's thread, and if the report cannot be used. */
    public Builder progress(Progress listener) {
      this.progress = listener;
      return this;
    }

    Builder clock(LongSupplier nanos) {
      this.clock = nanos;
      return this;
    }

    /**
     * Returns the monitor.
     *
     * @throws BadInputException if the folder is not a bundle
     */
    public Monitor build() {
      String folder =
          bundle == null
              ? "plan"
              : String.valueOf(bundle.toAbsolutePath().normalize().getFileName());
      Monitor monitor =
          new Monitor(
              this,
              name == null ? folder : name,
              bundle == null ? tunedFor : TunedFor.read(bundle, progress::notice));
      Flight.opened(monitor);
      return monitor;
    }
  }
}
