package io.lathe.bundle;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.BundleSnapshot;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.check.BundleOpener;
import io.lathe.model.Signature;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.nio.file.Path;

/** Opens the folders that the optimizer saves. This needs only lathe-core and the back end. */
public final class Bundle {
  private Bundle() {}

  /** Does what {@link #open(Path, OpenOptions)} does, with the default options. */
  public static Plan open(Path folder) {
    return open(folder, OpenOptions.defaults());
  }

  /** Does what {@link #open(Path)} does, and tells {@code progress} of notices and slow steps. */
  public static Plan open(Path folder, Progress progress) {
    return open(folder, OpenOptions.defaults().withProgress(progress));
  }

  /**
   * Checks a bundle's files and returns its plan, without tuning again. The caller closes the plan.
   * On another CPU, GPU, driver, library or version of Lathe than it was verified with, the plan
   * first has to pass a check on seeded inputs. A bundle that is being replaced gives the old plan
   * or the new.
   *
   * @throws BadInputException if the folder is not a bundle, is damaged, has a newer format or
   *     holds a user's kernels
   * @throws UnavailableException if the bundle's provider is absent or cannot work on this machine,
   *     or the plan fails its check here
   */
  public static Plan open(Path folder, OpenOptions options) {
    return BundleOpener.open(folder, options);
  }

  /** Does what {@link #openTrusted(Path, Progress)} does, and logs the notices. */
  public static Plan openTrusted(Path folder) {
    return openTrusted(folder, Progress.LOGGED);
  }

  /**
   * Does what {@link #open(Path, Progress)} does, and also opens a bundle that holds a user's
   * kernels. They are native code, and can do all that this process can.
   */
  public static Plan openTrusted(Path folder, Progress progress) {
    return open(folder, OpenOptions.defaults().withProgress(progress).withTrustedKernels(true));
  }

  /**
   * Checks, before any time is spent on optimizing, that a bundle can be saved in a folder.
   *
   * @throws BadInputException unless the folder is writable, and is new, empty or a bundle already
   */
  public static void checkDestination(Path folder) {
    BundleWriter.checkDestination(folder);
  }

  /**
   * What a bundle's manifest says of its plan.
   *
   * @param provider the {@linkplain Provider#name name} of the provider that opens it
   */
  public record Description(String provider, Signature signature) {}

  /**
   * Checks a bundle's files and describes it, without loading its plan. This needs neither the
   * provider nor its device.
   *
   * @throws BadInputException if the folder is not a bundle, is damaged or has a newer format
   */
  public static Description describe(Path folder) {
    return BundleSnapshot.read(
        folder,
        snapshot -> {
          Manifest manifest = snapshot.manifest();
          manifest.verify(folder);
          return new Description(manifest.provider(), manifest.parseSignature(folder));
        });
  }
}
