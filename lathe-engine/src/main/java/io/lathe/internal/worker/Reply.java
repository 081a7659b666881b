package io.lathe.internal.worker;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.model.Signature;
import io.lathe.plan.Placement;
import io.lathe.plan.Profile;
import io.lathe.tensor.Tensor;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The answers to a {@link WorkerRequest} that are more than one plain value, and progress reports.
 */
sealed interface Reply {
  record Step(String work, int done, int total) implements Reply {}

  record Notice(String message) implements Reply {}

  record Done() implements Reply {}

  record Profiled(Optional<Profile> profile) implements Reply {}

  record Built(
      Signature signature,
      Map<String, String> configuration,
      List<Placement> placements,
      double setupSeconds)
      implements Reply {}

  /**
   * A call's outputs, and what else it wrote to.
   *
   * @param spoiledOutputs by the number of the earlier call that returned them
   */
  record Ran(
      Map<String, Tensor> outputs,
      double millis,
      Map<String, Tensor> spoiledInputs,
      Map<Integer, Map<String, Tensor>> spoiledOutputs)
      implements Reply {}

  record Timed(List<Double> millis) implements Reply {}

  /** What a provider threw. */
  record Failed(String type, String message, String trace) implements Reply {
    static Failed of(Throwable failure) {
      StringWriter trace = new StringWriter();
      failure.printStackTrace(new PrintWriter(trace));
      String own = failure instanceof LatheException ? failure.getMessage() : null;
      String message = own != null ? own : failure.toString();
      return new Failed(failure.getClass().getName(), message, trace.toString());
    }

    LatheException toException() {
      Exception cause = new Exception("in the worker process: " + trace);
      if (type.equals(UnavailableException.class.getName())) {
        return new UnavailableException(message, cause);
      }
      if (type.equals(UnsupportedModelException.class.getName())) {
        return new UnsupportedModelException(message, cause);
      }
      return type.equals(BadInputException.class.getName())
          ? new BadInputException(message, cause)
          : new LatheException(message, cause);
    }
  }
}
