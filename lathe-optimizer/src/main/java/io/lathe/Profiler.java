package io.lathe;

import io.lathe.error.BadInputException;
import io.lathe.internal.profile.ProfileFiles;
import io.lathe.internal.profile.ProfileRun;
import io.lathe.internal.profile.ProfileText;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.profile.CallProfile;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Measures where a call spends its time and memory. It runs the plan in this process. Immutable:
 * each {@code with} method returns a changed copy.
 */
public final class Profiler {
  private static final int ROWS = 12;

  private Optional<Mix> workload = Optional.empty();
  private Optional<String> caseName = Optional.empty();
  private Optional<Device> device = Optional.empty();
  private Duration time = Duration.ofSeconds(2);
  private boolean roofline = true;
  private boolean trusted;
  private List<String> forward = List.of();
  private Progress progress = Progress.LOGGED;

  private Profiler() {}

  /** Returns a profiler that seeds its inputs, and takes the GPU for a model if that works. */
  public static Profiler create() {
    return new Profiler();
  }

  /** Profiles the heaviest case of this workload. */
  public Profiler withWorkload(Workload calls) {
    return changed(copy -> copy.workload = Optional.of(calls.mix()));
  }

  /** Profiles the case of this name, and not the heaviest. */
  public Profiler withCase(String name) {
    return changed(copy -> copy.caseName = Optional.of(name));
  }

  /** Says where a model is to run. A bundle runs where it was made to. */
  public Profiler withDevice(Device only) {
    return changed(copy -> copy.device = Optional.of(only));
  }

  /** Goes on calling for about this long, and not for 2 s. A few calls are made in any case. */
  public Profiler withTime(Duration calling) {
    if (calling.isNegative()) {
      throw new BadInputException("the time must not be negative, but is " + calling);
    }
    return changed(copy -> copy.time = calling);
  }

  /** Says whether to measure the device's ceilings, which takes about a second and 400 MB. */
  public Profiler withRoofline(boolean measure) {
    return changed(copy -> copy.roofline = measure);
  }

  /** Names the values, such as the loss, at which the forward pass of a joint graph ends. */
  public Profiler withForwardResults(List<String> values) {
    return changed(copy -> copy.forward = List.copyOf(values));
  }

  /** Also runs a bundle that holds a user's kernels, which are native code. */
  public Profiler withTrustedKernels() {
    return changed(copy -> copy.trusted = true);
  }

  public Profiler withProgress(Progress listener) {
    return changed(copy -> copy.progress = listener);
  }

  /**
   * Profiles a model: on the CPU as ONNX Runtime runs it by default, and on the GPU in Lathe's
   * fused plan, without a search.
   *
   * @throws BadInputException if the model or the workload is at fault
   * @throws io.lathe.error.UnavailableException if the device that was asked for is not there
   */
  public CallProfile profile(Model model) {
    return run().model(model, device);
  }

  /** Profiles a bundle's plan. Without a workload, the shapes are those that it was made for. */
  public CallProfile profileBundle(Path bundle) {
    return run().bundle(bundle, Optional.empty(), trusted);
  }

  /** Does the same, under the names and module paths of the model that the bundle was made from. */
  public CallProfile profileBundle(Path bundle, Model original) {
    return run().bundle(bundle, Optional.of(original), trusted);
  }

  /** Returns the tables that {@code lathe profile} prints. */
  public static String toText(CallProfile profile) {
    return ProfileText.of(profile, ROWS);
  }

  /**
   * Writes the profile as JSON, its flame graph and its trace into a folder, and returns the files.
   */
  public static List<Path> write(CallProfile profile, Path folder) {
    return ProfileFiles.write(profile, folder);
  }

  private ProfileRun run() {
    return new ProfileRun(workload, caseName, time, roofline, forward, progress);
  }

  private Profiler changed(Consumer<Profiler> change) {
    Profiler copy = new Profiler();
    copy.workload = workload;
    copy.caseName = caseName;
    copy.device = device;
    copy.time = time;
    copy.roofline = roofline;
    copy.trusted = trusted;
    copy.forward = forward;
    copy.progress = progress;
    change.accept(copy);
    return copy;
  }
}
