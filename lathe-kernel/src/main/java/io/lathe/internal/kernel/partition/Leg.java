package io.lathe.internal.kernel.partition;

/** A part, and the stage that runs it. */
public record Leg(Part part, Stage stage) {
  /** A leg with its time, which includes the transfers to and from the host. */
  public record Timed(Leg leg, double millis) {}

  public boolean isOnCpu() {
    return part.kind() == Part.Kind.CPU;
  }
}
