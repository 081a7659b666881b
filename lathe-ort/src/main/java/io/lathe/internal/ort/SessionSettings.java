package io.lathe.internal.ort;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import io.lathe.internal.util.Cores;
import io.lathe.plan.OpenOptions;
import java.util.Locale;

/**
 * How a session runs its model.
 *
 * @param threads how many share the work of one operator; 0 is one for each core that this process
 *     may use
 * @param dynamicBlocks whether threads take work in ever smaller blocks, instead of equal shares
 * @param spinBetweenCalls whether workers stay awake after a call. That starts the next one sooner,
 *     but takes cores from any other session.
 */
public record SessionSettings(
    Level level, int threads, boolean dynamicBlocks, boolean spinBetweenCalls) implements Setup {

  static final SessionSettings SHIPPED = new SessionSettings(Level.ALL, 0, false, true);
  public static final SessionSettings UNOPTIMIZED = new SessionSettings(Level.NONE, 0, false, true);

  /** Where tuning starts. */
  public static final SessionSettings REWRITTEN = SHIPPED;

  /** ONNX Runtime's graph optimizations. Only {@code ALL} changes the layout of convolutions. */
  public enum Level {
    NONE,
    EXTENDED,
    ALL
  }

  SessionSettings withLevel(Level changed) {
    return new SessionSettings(changed, threads, dynamicBlocks, spinBetweenCalls);
  }

  public SessionSettings withThreads(int changed) {
    return new SessionSettings(level, changed, dynamicBlocks, spinBetweenCalls);
  }

  SessionSettings withDynamicBlocks() {
    return new SessionSettings(level, threads, true, spinBetweenCalls);
  }

  public SessionSettings withoutSpinning() {
    return new SessionSettings(level, threads, dynamicBlocks, false);
  }

  @Override
  public void applyTo(OrtSession.SessionOptions options) throws OrtException {
    options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
    options.addConfigEntry("session.load_model_format", "ONNX");
    options.setOptimizationLevel(
        switch (level) {
          case NONE -> OrtSession.SessionOptions.OptLevel.NO_OPT;
          case EXTENDED -> OrtSession.SessionOptions.OptLevel.EXTENDED_OPT;
          case ALL -> OrtSession.SessionOptions.OptLevel.ALL_OPT;
        });
    // Left to choose, ONNX Runtime pins a thread to each core of the machine, allowed or not.
    options.setIntraOpNumThreads(threads == 0 && Cores.areKnown() ? Cores.usable() : threads);
    if (dynamicBlocks) {
      options.addConfigEntry("session.dynamic_block_base", "4");
    }
    if (!spinBetweenCalls) {
      options.addConfigEntry("session.force_spinning_stop", "1");
    }
  }

  @Override
  public boolean optimizes() {
    return level != Level.NONE;
  }

  /** Returns the settings as a report shows them. */
  public String describe() {
    return "optimizations "
        + level.name().toLowerCase(Locale.ROOT)
        + ", threads "
        + (threads == 0 ? "default" : threads)
        + (dynamicBlocks ? ", dynamic blocks" : "")
        + (spinBetweenCalls ? "" : ", no spinning between calls");
  }

  /**
   * Returns saved settings for this machine. Unless the caller gives the threads, they take the
   * same share of its cores as they did of those that they were tuned on.
   *
   * @param tunedCores the {@link Cores#usable} of that machine; with 0, for unknown, all are taken
   */
  public SessionSettings fitted(int tunedCores, OpenOptions options) {
    if (options.threads().isPresent()) {
      return withThreads(options.threads().getAsInt());
    }
    if (threads == 0 || tunedCores <= 0) {
      return withThreads(0);
    }
    long share = Math.round((double) threads * Cores.usable() / tunedCores);
    return withThreads(Math.clamp(share, 1, Runtime.getRuntime().availableProcessors()));
  }
}
