package io.lathe.internal.bundle;

import io.lathe.error.BadInputException;
import io.lathe.internal.role.ProviderRole;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.function.Consumer;

/** Finds the providers on the class path. */
public final class Providers {
  private Providers() {}

  /** Whether a class is Lathe's own, and not that of a provider from elsewhere. */
  public static boolean isOurs(Class<?> type) {
    return type.getName().startsWith("io.lathe.internal.");
  }

  /** Returns those that load, and tells {@code problems} of each that does not. */
  public static List<Provider> installed(Consumer<String> problems) {
    List<Provider> found = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    Iterator<Provider> loader = ServiceLoader.load(Provider.class).iterator();
    while (true) {
      try {
        if (!loader.hasNext()) {
          return found;
        }
        found.add(loader.next());
      } catch (ServiceConfigurationError | LinkageError e) {
        // ServiceLoader does not promise to move past an error; a repeat shows that it is stuck.
        if (!seen.add(e.toString())) {
          return found;
        }
        problems.accept("a provider on the class path cannot be loaded: " + e.getMessage());
      }
    }
  }

  /**
   * Returns the provider that runs a model on a device when it has no bundle.
   *
   * @throws BadInputException if there is none among these
   */
  public static Provider standard(Device device, List<Provider> providers) {
    return providers.stream()
        .filter(each -> each.device() == device && each.role() instanceof ProviderRole.Standard)
        .findFirst()
        .orElseThrow(
            () ->
                new BadInputException(
                    "there is no provider for the device "
                        + device.name().toLowerCase(Locale.ROOT)));
  }

  public static Optional<Provider> named(String name, List<Provider> providers) {
    return providers.stream().filter(each -> each.name().equals(name)).findFirst();
  }
}
