package io.lathe.internal.hub;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The variables that the Hub's own libraries follow. One that is empty counts as not set. */
public final class HubSettings {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final Map<String, String> variables;
  private final Duration firstPause;

  HubSettings(Map<String, String> variables, Duration firstPause) {
    this.variables = Map.copyOf(variables);
    this.firstPause = firstPause;
  }

  public static HubSettings of(Map<String, String> variables) {
    return new HubSettings(variables, Duration.ofSeconds(1));
  }

  /** Returns the wait before the first retry, which doubles for each further one. */
  Duration firstPause() {
    return firstPause;
  }

  /** Returns the Hub's address, without a final slash. */
  URI endpoint() {
    try {
      URI uri = new URI(get("HF_ENDPOINT").orElse("https://huggingface.co").replaceAll("/+$", ""));
      if (isWeb(uri) && uri.getUserInfo() == null && uri.getQuery() == null) {
        return uri;
      }
    } catch (URISyntaxException _) {
      // The value is not quoted, since it may hold a password.
    }
    throw new BadInputException("HF_ENDPOINT must have the form http[s]://host[:port][/path]");
  }

  static boolean isWeb(URI uri) {
    return uri.getHost() != null
        && uri.getPort() <= 0xffff
        && ("https".equals(uri.getScheme()) || "http".equals(uri.getScheme()));
  }

  Path cache() {
    return path("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE").orElseGet(() -> home().resolve("hub"));
  }

  boolean offline() {
    return isOn("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
  }

  /** Returns the token of the variable, or else the one that {@code hf auth login} has stored. */
  Optional<String> token() {
    if (isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
      return Optional.empty();
    }
    Optional<String> token = get("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN").or(this::storedToken);
    if (token.isPresent() && !token.get().matches("[!-~]+")) {
      throw new BadInputException("the Hub's token has characters that no token has");
    }
    return token;
  }

  private Optional<String> storedToken() {
    Path file = path("HF_TOKEN_PATH").orElseGet(() -> home().resolve("token"));
    try {
      return Files.isRegularFile(file)
          ? Optional.of(Files.readString(file).strip()).filter(text -> !text.isEmpty())
          : Optional.empty();
    } catch (IOException e) {
      throw new BadInputException("cannot read " + file + ": " + UserFiles.reason(e), e);
    }
  }

  /** Returns how long a server may stay silent. */
  Duration timeout() {
    String seconds = get("HF_HUB_DOWNLOAD_TIMEOUT").orElse("0");
    if (!seconds.matches("[0-9]{1,15}")) {
      throw new BadInputException(
          "HF_HUB_DOWNLOAD_TIMEOUT is '" + seconds + "', not a whole number of seconds");
    }
    Duration given = Duration.ofSeconds(Long.parseLong(seconds));
    return given.isZero() ? TIMEOUT : given;
  }

  /** Returns the value of the first of these variables that is set. */
  Optional<String> get(String... names) {
    return Stream.of(names)
        .map(variables::get)
        .filter(Objects::nonNull)
        .map(String::strip)
        .filter(value -> !value.isEmpty())
        .findFirst();
  }

  private boolean isOn(String... names) {
    return Set.of("1", "on", "yes", "true")
        .contains(get(names).orElse("").toLowerCase(Locale.ROOT));
  }

  private Path home() {
    return path("HF_HOME")
        .orElseGet(
            () -> path("XDG_CACHE_HOME").orElse(Path.of(user(), ".cache")).resolve("huggingface"));
  }

  private Optional<Path> path(String... names) {
    return get(names)
        .map(text -> text.equals("~") || text.startsWith("~/") ? user() + text.substring(1) : text)
        .map(text -> Path.of(text).toAbsolutePath());
  }

  private String user() {
    return get("HOME").orElse(System.getProperty("user.home"));
  }
}
