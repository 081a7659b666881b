package io.lathe.hub;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.hub.HubName;
import io.lathe.internal.hub.HubSettings;
import io.lathe.internal.hub.Puller;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import java.nio.file.Path;
import java.util.Map;

/**
 * Models from the Hugging Face Hub, by way of the cache that the Hub's own libraries use.
 * Immutable, and safe to use from several threads and processes.
 *
 * <p>A name is {@code hf:owner/repo[@revision][/file]}, or a short name from Lathe's catalogue.
 * Methods throw {@link BadInputException} if the name is wrong or access is refused, and {@link
 * UnavailableException} if neither the Hub nor the cache can supply an intact copy.
 */
public final class Hub {
  private final HubSettings settings;
  private final Progress progress;

  private Hub(HubSettings settings, Progress progress) {
    this.settings = settings;
    this.progress = progress;
  }

  /** Follows {@code HF_ENDPOINT}, {@code HF_TOKEN}, {@code HF_HOME} and the like. */
  public static Hub fromEnvironment() {
    return of(System.getenv());
  }

  /** Takes the same variables from a map, in place of the process's environment. */
  public static Hub of(Map<String, String> variables) {
    return new Hub(HubSettings.of(variables), Progress.LOGGED);
  }

  public Hub withProgress(Progress progress) {
    return new Hub(settings, progress);
  }

  /** Fetches an ONNX model with its external data, unless they are cached, and reads it. */
  public Model read(String name) {
    return Model.read(new Puller(settings, progress).model(HubName.parse(name)));
  }

  /**
   * Fetches a model, or any other file of a repository, such as a tokenizer.
   *
   * @return its place in the cache, which must not be written to
   */
  public Path pull(String name) {
    return new Puller(settings, progress).pull(HubName.parse(name)).path();
  }
}
