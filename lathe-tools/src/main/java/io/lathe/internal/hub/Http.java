package io.lathe.internal.hub;

import static java.util.Objects.requireNonNullElse;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Version;
import io.lathe.internal.util.UserFiles;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Requests to the Hub: who gets the token, what a status means, and when to try again. */
final class Http {
  static final int ATTEMPTS = 5;
  private static final int MOST_REDIRECTS = 10;

  /** The Hub counts requests in windows of this length, so no honest wait is longer. */
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(5);

  private static final Pattern WINDOW_ENDS = Pattern.compile("\\bt\\s*=\\s*(\\d{1,9})");

  /** One try, which an {@link IOException} marks as worth repeating. */
  @FunctionalInterface
  interface Attempt<T> {
    T run() throws IOException;
  }

  /** A status that says to come back later. */
  private static final class Busy extends IOException {
    private static final long serialVersionUID = 1L;
    private final Duration pause;

    Busy(String message, Duration pause) {
      super(message);
      this.pause = pause;
    }
  }

  private final HubSettings settings;
  private final Connections connections;
  private final Progress progress;

  Http(HubSettings settings, Progress progress) {
    this.settings = settings;
    this.connections = new Connections(settings);
    this.progress = progress;
  }

  /**
   * Repeats an attempt until it succeeds, or has failed so many times in a row.
   *
   * @param reached how far the work has come; a failure that got further starts the count again
   */
  <T> T persist(String subject, int attempts, LongSupplier reached, Attempt<T> attempt) {
    long furthest = reached.getAsLong();
    int failures = 0;
    while (true) {
      try {
        return attempt.run();
      } catch (IOException e) {
        long now = reached.getAsLong();
        failures = now > furthest ? 1 : failures + 1;
        furthest = Math.max(furthest, now);
        Duration pause = settings.firstPause().multipliedBy(1L << (failures - 1));
        if (e instanceof Busy busy && busy.pause.compareTo(pause) > 0) {
          pause = busy.pause;
        }
        String failure =
            "cannot fetch %s from %s: %s".formatted(subject, settings.endpoint(), reason(e));
        if (failures >= attempts || pause.compareTo(LONGEST_PAUSE) > 0 || isUntrusted(e)) {
          throw new UnavailableException(failure, e);
        }
        progress.notice(failure + "; trying again in " + pause.toSeconds() + " s");
        pause(pause);
      }
    }
  }

  /** Returns a successful response, from byte {@code from} on if the server can do that. */
  HttpURLConnection get(URI first, String subject, long from) throws IOException {
    if (settings.offline()) {
      throw new UnavailableException("cannot fetch " + subject + ": HF_HUB_OFFLINE is set");
    }
    Optional<String> token = settings.token();
    URI uri = first;
    boolean atHome = true;
    for (int hop = 0; hop <= MOST_REDIRECTS; hop++) {
      // Once another host has had a say in the address, not even the Hub gets the token.
      atHome &= origin(uri).equals(origin(settings.endpoint()));
      HttpURLConnection connection = connections.open(uri);
      connection.setRequestProperty("User-Agent", "lathe/" + Version.current());
      connection.setRequestProperty("Accept", "*/*");
      connection.setRequestProperty("Accept-Encoding", "identity");
      if (atHome && token.isPresent()) {
        connection.setRequestProperty("Authorization", "Bearer " + token.get());
      }
      if (from > 0) {
        connection.setRequestProperty("Range", "bytes=" + from + "-");
      }
      int status = connection.getResponseCode();
      if (status == 200 || status == 206) {
        return connection;
      }
      try {
        String location = connection.getHeaderField("Location");
        if (status / 100 == 3 && location != null) {
          uri = follow(uri, location);
        } else if (status == 408 || status == 429 || status >= 500 || !atHome) {
          // A storage host's refusal is mostly of a signed address that has run out.
          throw new Busy(uri.getHost() + " answered HTTP " + status, askedPause(connection));
        } else {
          throw new BadInputException(
              "cannot fetch " + subject + ": " + refusal(connection, token.isPresent()));
        }
      } finally {
        connection.disconnect();
      }
    }
    throw new UnavailableException("cannot fetch " + subject + ": it is redirected without end");
  }

  /** Returns where a redirect or a link leads. */
  static URI follow(URI from, String target) {
    try {
      URI to = from.resolve(new URI(target));
      if (HubSettings.isWeb(to) && (isSecure(to) || !isSecure(from))) {
        return to;
      }
    } catch (URISyntaxException _) {
      // The address is not quoted, since it may be signed.
    }
    throw new UnavailableException(
        from.getHost() + " points to an address that is malformed or less secure than its own");
  }

  static void pause(Duration time) {
    try {
      Thread.sleep(time);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LatheException("the download was interrupted", e);
    }
  }

  private static boolean isSecure(URI uri) {
    return "https".equals(uri.getScheme());
  }

  private static URI origin(URI uri) {
    int port = uri.getPort() >= 0 ? uri.getPort() : isSecure(uri) ? 443 : 80;
    return URI.create(uri.getScheme() + "://" + uri.getHost() + ":" + port);
  }

  private static Duration askedPause(HttpURLConnection response) throws IOException {
    Matcher window =
        WINDOW_ENDS.matcher(requireNonNullElse(response.getHeaderField("RateLimit"), ""));
    int otherwise =
        response.getResponseCode() == 429 && window.find() ? Integer.parseInt(window.group(1)) : 0;
    return Duration.ofSeconds(response.getHeaderFieldInt("Retry-After", otherwise));
  }

  private static String refusal(HttpURLConnection response, boolean hasToken) throws IOException {
    int status = response.getResponseCode();
    String said = response.getHeaderField("X-Error-Message");
    return switch (requireNonNullElse(response.getHeaderField("X-Error-Code"), "")) {
      case "RevisionNotFound" -> "the repository has no such branch, tag or commit";
      case "EntryNotFound" -> "the repository has no such file";
      case "GatedRepo" -> gated(hasToken);
      default ->
          // The Hub does not tell a private repository from a missing one.
          (status == 401 || status == 403 || status == 404
                  ? "it does not exist, or "
                      + (hasToken ? "your token gives no access" : "is private and needs HF_TOKEN")
                  : "the request was refused")
              + " (HTTP %s%s)".formatted(status, said == null ? "" : ": " + said);
    };
  }

  static String gated(boolean hasToken) {
    return "the repository is gated: accept its terms on its page, "
        + (hasToken ? "with the account of your token" : "and set HF_TOKEN");
  }

  private static boolean isUntrusted(IOException failure) {
    return failure.getCause() instanceof CertificateException;
  }

  private String reason(IOException failure) {
    return switch (failure) {
      case UnknownHostException e -> "the host " + e.getMessage() + " is not known";
      case SocketTimeoutException _ -> "no answer for " + settings.timeout().toSeconds() + " s";
      default ->
          isUntrusted(failure)
              ? "its certificate is not trusted; SSL_CERT_FILE names the authorities to trust"
              : UserFiles.reason(failure);
    };
  }
}
