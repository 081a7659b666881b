package io.lathe.monitor;

import java.util.Locale;
import java.util.Objects;
import java.util.function.Consumer;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.FlightRecorderListener;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Period;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;
import jdk.jfr.Timespan;
import org.jspecify.annotations.Nullable;

/** The events of docs/deployment.md. */
final class FlightEvents extends Flight {
  /** Flight Recorder shows this as N/A. */
  private static final long UNKNOWN = Long.MIN_VALUE;

  @Category("Lathe")
  @StackTrace(false)
  abstract static class OfPlan extends Event {
    @Label("Plan")
    @Nullable String plan;
  }

  @Name("io.lathe.Call")
  @Label("Call")
  @Threshold("20 ms")
  static final class Call extends OfPlan {
    @Label("Shapes")
    @Nullable String shapes;

    @Label("Planned As")
    @Nullable String plannedAs;

    @Label("Failed")
    boolean failed;
  }

  @Name("io.lathe.UnplannedShape")
  @Label("Unplanned Shape")
  @Description("The first call with shapes that the bundle was not tuned for")
  @StackTrace
  static final class UnplannedShape extends OfPlan {
    @Label("Shapes")
    @Nullable String shapes;
  }

  @Name("io.lathe.Drift")
  @Label("Drift")
  static final class Drift extends OfPlan {
    @Label("Kind")
    @Nullable String kind;

    @Label("Value")
    double value;

    @Label("Limit")
    double limit;

    @Label("Message")
    @Nullable String message;
  }

  @Name("io.lathe.PlanStatistics")
  @Label("Plan Statistics")
  @Description("Totals since the monitor was made")
  @Period("10 s")
  static final class PlanStatistics extends OfPlan {
    @Label("Calls")
    long calls;

    @Label("Failures")
    long failures;

    @Label("Repeated Calls")
    long repeatedCalls;

    @Label("Unplanned Calls")
    long unplannedCalls;

    @Label("Process Memory")
    @DataAmount
    long hostBytes;

    @Label("GPU Memory")
    @DataAmount
    long deviceBytes;
  }

  @Name("io.lathe.LatencyBucket")
  @Label("Latency Bucket")
  @Description("One bucket of the histogram of all timed calls since the monitor was made")
  @Period("endChunk")
  static final class LatencyBucket extends OfPlan {
    @Label("Below")
    @Timespan
    long below;

    @Label("Calls")
    long calls;
  }

  @Name("io.lathe.ShapeStatistics")
  @Label("Shape Statistics")
  @Description("The calls of one set of shapes since the monitor was made")
  @Period("10 s")
  static final class ShapeStatistics extends OfPlan {
    @Label("Shapes")
    @Nullable String shapes;

    @Label("Planned As")
    @Nullable String plannedAs;

    @Label("Calls")
    long calls;

    @Label("Median")
    @Timespan
    long p50;

    @Label("99th Percentile")
    @Timespan
    long p99;
  }

  /** Registering periodic events at once would start the recorder in services that never use it. */
  static void whenTheRecorderStarts(Consumer<Flight> use) {
    FlightRecorder.addListener(
        new FlightRecorderListener() {
          @Override
          public void recorderInitialized(FlightRecorder recorder) {
            FlightRecorder.register(Call.class);
            FlightRecorder.register(UnplannedShape.class);
            FlightRecorder.register(Drift.class);
            periodic(PlanStatistics.class, FlightEvents::totals);
            periodic(ShapeStatistics.class, FlightEvents::shapes);
            periodic(LatencyBucket.class, FlightEvents::buckets);
            use.accept(new FlightEvents());
          }
        });
  }

  private static void periodic(Class<? extends Event> type, Consumer<Snapshot> emit) {
    FlightRecorder.addPeriodicEvent(
        type, () -> open().forEach(monitor -> emit.accept(monitor.snapshot())));
  }

  @Override
  @Nullable Object begin() {
    Call event = new Call();
    if (!event.isEnabled()) {
      return null;
    }
    event.begin();
    return event;
  }

  @Override
  void end(Object call, String plan, @Nullable Series series) {
    Call event = (Call) call;
    event.plan = plan;
    event.shapes = series == null ? null : series.text;
    event.plannedAs = series == null ? null : series.caseName();
    event.failed = series == null;
    event.commit();
  }

  @Override
  void unplanned(String plan, Series series) {
    UnplannedShape event = new UnplannedShape();
    event.plan = plan;
    event.shapes = series.text;
    event.commit();
  }

  @Override
  void drifted(String plan, Snapshot.Drift drift) {
    Drift event = new Drift();
    event.plan = plan;
    event.kind = drift.kind().name().toLowerCase(Locale.ROOT);
    event.value = drift.value();
    event.limit = drift.limit();
    event.message = drift.message();
    event.commit();
  }

  private static void totals(Snapshot snapshot) {
    PlanStatistics event = new PlanStatistics();
    event.plan = snapshot.name();
    event.calls = snapshot.calls();
    event.failures = snapshot.failures();
    event.repeatedCalls = snapshot.repeatedCalls();
    event.unplannedCalls = Objects.requireNonNullElse(snapshot.unplannedCalls(), UNKNOWN);
    event.hostBytes = Objects.requireNonNullElse(snapshot.hostBytes(), UNKNOWN);
    event.deviceBytes = Objects.requireNonNullElse(snapshot.deviceBytes(), UNKNOWN);
    event.commit();
  }

  private static void shapes(Snapshot snapshot) {
    for (Snapshot.Traffic traffic : snapshot.traffic()) {
      ShapeStatistics event = new ShapeStatistics();
      event.plan = snapshot.name();
      event.shapes = traffic.shapes();
      event.plannedAs = traffic.plannedAs();
      event.calls = traffic.calls();
      event.p50 = nanos(traffic.latencies().percentileMs(50));
      event.p99 = nanos(traffic.latencies().percentileMs(99));
      event.commit();
    }
  }

  private static void buckets(Snapshot snapshot) {
    for (Latencies.Bucket bucket : snapshot.latencies().buckets()) {
      LatencyBucket event = new LatencyBucket();
      event.plan = snapshot.name();
      event.below = nanos(bucket.belowMs());
      event.calls = bucket.calls();
      event.commit();
    }
  }

  private static long nanos(double millis) {
    return Double.isNaN(millis) ? UNKNOWN : Math.round(millis * 1e6);
  }
}
