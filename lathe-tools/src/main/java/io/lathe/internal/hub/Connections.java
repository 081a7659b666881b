package io.lathe.internal.hub;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * Opens connections with the proxy and the certificates of the environment, which Java ignores by
 * itself. They are of the older kind, since only that can time out in the middle of a body.
 */
final class Connections {
  private final HubSettings settings;
  private @Nullable SSLSocketFactory trusting;

  Connections(HubSettings settings) {
    this.settings = settings;
  }

  HttpURLConnection open(URI uri) throws IOException {
    Optional<Proxy> proxy = proxy(uri);
    HttpURLConnection connection =
        (HttpURLConnection)
            (proxy.isPresent()
                ? uri.toURL().openConnection(proxy.get())
                : uri.toURL().openConnection());
    int millis = Math.clamp(settings.timeout().toMillis(), 1, Integer.MAX_VALUE);
    connection.setConnectTimeout(millis);
    connection.setReadTimeout(millis);
    connection.setInstanceFollowRedirects(false);
    if (connection instanceof HttpsURLConnection secure) {
      if (trusting == null) {
        trusting =
            settings
                .get("SSL_CERT_FILE")
                .map(file -> trusting(Path.of(file)))
                .orElseGet(HttpsURLConnection::getDefaultSSLSocketFactory);
      }
      secure.setSSLSocketFactory(trusting);
    }
    return connection;
  }

  private Optional<Proxy> proxy(URI uri) {
    String host = uri.getHost().toLowerCase(Locale.ROOT);
    boolean exempt =
        Arrays.stream(settings.get("no_proxy", "NO_PROXY").orElse("").split(",", -1))
            .map(entry -> entry.strip().toLowerCase(Locale.ROOT).replaceFirst("^\\.", ""))
            .anyMatch(entry -> entry.equals("*") || ("." + host).endsWith("." + entry));
    String variable = (uri.getScheme() + "_proxy").toUpperCase(Locale.ROOT);
    return settings
        .get(variable.toLowerCase(Locale.ROOT), variable)
        .filter(_ -> !exempt)
        .map(address -> proxy(variable, address));
  }

  private static Proxy proxy(String variable, String address) {
    try {
      URI uri = URI.create(address.contains("://") ? address : "http://" + address);
      if ("http".equals(uri.getScheme()) && uri.getUserInfo() == null) {
        int port = uri.getPort() < 0 ? 80 : uri.getPort();
        return new Proxy(Proxy.Type.HTTP, InetSocketAddress.createUnresolved(uri.getHost(), port));
      }
    } catch (IllegalArgumentException _) {
      // The value is not quoted, since it may hold a password.
    }
    throw new BadInputException(variable + " must have the form http://host:port, with no login");
  }

  private static SSLSocketFactory trusting(Path file) {
    return UserFiles.read(
        file,
        () -> {
          try (InputStream in = Files.newInputStream(file)) {
            KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
            roots.load(null, null);
            for (Certificate root :
                CertificateFactory.getInstance("X.509").generateCertificates(in)) {
              roots.setCertificateEntry("root" + roots.size(), root);
            }
            var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(roots);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context.getSocketFactory();
          } catch (GeneralSecurityException e) {
            throw new BadInputException("SSL_CERT_FILE must hold certificates in PEM form", e);
          }
        });
  }
}
