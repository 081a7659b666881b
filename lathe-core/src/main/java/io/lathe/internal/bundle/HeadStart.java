package io.lathe.internal.bundle;

import io.lathe.error.UnavailableException;
import io.lathe.internal.util.JsonStrings;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Sets a provider to work on a glance at the manifest, since a fresh JVM takes half a second to
 * bind its first JSON. A wrong guess costs only time.
 */
public final class HeadStart implements AutoCloseable {
  private record Started(String provider, Path plan, Opening opening) {}

  private @Nullable Started started;

  public HeadStart(Path bundle, List<Provider> installed) {
    try {
      Map<String, String> manifest = JsonStrings.read(bundle.resolve(Manifest.FILE));
      String plan = manifest.getOrDefault("/plan", "");
      if (plan.matches("plan/[0-9a-f]+")) {
        Providers.named(manifest.getOrDefault("/provider", ""), installed)
            .filter(Preloading.class::isInstance)
            .ifPresent(provider -> opening(provider, BundleSnapshot.real(bundle.resolve(plan))));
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
