package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.View;
import java.util.SequencedMap;

/**
 * One way to serve calls from the host that have one set of shapes.
 *
 * @param program computes one slice of the itinerary
 * @param outputs those of the whole call
 */
record HostCall(Program program, Itinerary itinerary, SequencedMap<String, View> outputs) {
  static HostCall of(Program program, int slices, SequencedMap<String, View> outputs) {
    return new HostCall(
        program, Itinerary.of(program.schedule(), program.memory(), slices), outputs);
  }

  static HostCall whole(Program program) {
    return of(program, 1, program.schedule().outputs());
  }

  int slices() {
    return itinerary.slices();
  }
}
