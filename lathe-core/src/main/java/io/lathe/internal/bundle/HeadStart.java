package io.lathe.internal.bundle;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.lathe.error.UnavailableException;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Sets a provider to work on a glance at the manifest, since a fresh JVM takes half a second to
 * parse its first JSON. A wrong guess costs only time.
 */
public final class HeadStart implements AutoCloseable {
  private static final int MAX_BYTES = 1 << 20;
  private static final Pattern PROVIDER = Pattern.compile("\"provider\" ?: ?\"([^\"]*)\"");
  private static final Pattern PLAN = Pattern.compile("\"plan\" ?: ?\"(plan/[0-9a-f]+)\"");

  private record Started(String provider, Path plan, Opening opening) {}

  private @Nullable Started started;

  public HeadStart(Path bundle, List<Provider> installed) {
    Path manifest = bundle.resolve(Manifest.FILE);
    if (!Files.isRegularFile(manifest)) {
      return;
    }
    try (InputStream in = Files.newInputStream(manifest)) {
      String text = new String(in.readNBytes(MAX_BYTES), ISO_8859_1);
      Matcher name = PROVIDER.matcher(text);
      Matcher plan = PLAN.matcher(text);
      if (name.find() && plan.find()) {
        installed.stream()
            .filter(provider -> provider.name().equals(name.group(1)))
            .findFirst()
            .filter(Preloading.class::isInstance)
            .ifPresent(provider -> opening(provider, Snapshot.real(bundle.resolve(plan.group(1)))));
      }
    } catch (IOException | UnavailableException _) {
      // Opening meets it again, after any fault of the manifest.
    }
  }

  /** Returns the opening of this plan, which ends when this object is closed. */
  public Opening opening(Provider provider, Path plan) {
    if (started != null && started.provider.equals(provider.name()) && started.plan.equals(plan)) {
      return started.opening;
    }
    close();
    Opening opening = Opening.of(provider, plan);
    started = new Started(provider.name(), plan, opening);
    return opening;
  }

  @Override
  public void close() {
    if (started != null) {
      started.opening.close();
      started = null;
    }
  }
}
