package io.lathe.internal.kernel.tune;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.plan.Progress;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * What a search tells the process that supervises it: the attempt that is running, and beside that
 * the trials so far. With these, a new process carries on where one has died.
 */
public final class CrashJournal {
  private static final String CRASHED = "it crashed: ";
  private static final String HUNG = "it hung, and was stopped after ";

  /** The least time after which an attempt counts as hung, in seconds. */
  private static final String PATIENCE_PROPERTY = "lathe.trialSeconds";

  private static final int PATIENCE = 5;

  /** A task's first trial also makes its inputs and its reference. */
  private static final double FIRST_TRIAL_FACTOR = 6;

  /** A trial is some dozens of calls, and a poor choice is many times slower than the best. */
  private static final double CALLS = 1000;

  private static final double MIN_CALLS = 30;
  private static final double MAX_FACTOR = 12;

  /**
   * An attempt that has started and not finished.
   *
   * @param limit how long it may take on an idle machine
   */
  public record Running(Entry.Tried attempt, Duration limit) {
    /** Names it for a notice. */
    public String describe() {
      return attempt.choice().id() + " for " + attempt.task().description();
    }
  }

  private final Path file;

  public CrashJournal(Path file) {
    this.file = file;
  }

  /** Returns whether a trial took its process with it. */
  static boolean isFatal(Trial trial) {
    String problem = trial.problem();
    return problem != null && (problem.startsWith(CRASHED) || problem.startsWith(HUNG));
  }

  /** Returns the records of this build alone. */
  Records trials(Progress progress) {
    return new Records(file.resolveSibling(file.getFileName() + ".trials"), progress);
  }

  /** Notes an attempt at a task whose best time so far is {@code lead}, in microseconds. */
  void start(Entry.Tried attempt, double lead) throws IOException {
    write(limit(lead).toMillis() + "\n" + RecordFormat.write(attempt));
  }

  static Duration limit(double lead) {
    double least = Math.max(1, Integer.getInteger(PATIENCE_PROPERTY, PATIENCE));
    double call = lead / 1e6;
    double seconds =
        Double.isInfinite(lead)
            ? FIRST_TRIAL_FACTOR * least
            : Math.max(Math.min(least + CALLS * call, MAX_FACTOR * least), MIN_CALLS * call);
    return Duration.ofMillis((long) (1000 * seconds));
  }

  void finish() throws IOException {
    write("");
  }

  private void write(String text) throws IOException {
    try (OutputStream out = new FileOutputStream(file.toFile())) {
      out.write(text.getBytes(UTF_8));
    }
  }

  public Optional<Running> running() {
    try {
      String[] lines = Files.readString(file).split("\n", 2);
      if (lines.length < 2) {
        return Optional.empty();
      }
      Duration limit = Duration.ofMillis(Long.parseLong(lines[0]));
      return RecordFormat.read(lines[1]).map(entry -> new Running((Entry.Tried) entry, limit));
    } catch (IOException | NumberFormatException _) {
      // No attempt has started, or its note is being written.
      return Optional.empty();
    }
  }

  /** Records that an attempt's process died or was poisoned, so that the next one leaves it out. */
  public void crashed(Running running, String cause, Progress progress) {
    blame(running, CRASHED + cause, progress);
  }

  public void hung(Running running, Duration waited, Progress progress) {
    blame(running, HUNG + waited.toSeconds() + " s", progress);
  }

  private void blame(Running running, String problem, Progress progress) {
    Entry.Tried attempt = running.attempt();
    trials(progress).append(attempt.with(Trial.failed(attempt.choice().id(), problem)));
    var _ = file.toFile().delete();
    progress.notice(running.describe() + " is left out, as " + problem);
  }
}
