package io.lathe.bundle;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.bundle.HeadStart;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.bundle.Opening;
import io.lathe.internal.bundle.Providers;
import io.lathe.model.Signature;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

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
   *
   * @throws BadInputException if the folder is not a bundle, is damaged, has a newer format or
   *     holds a user's kernels
   * @throws UnavailableException if the bundle's provider is absent or cannot work on this machine
   */
  public static Plan open(Path folder, OpenOptions options) {
    Progress progress = options.progress();
    List<Provider> installed = Providers.installed(progress::notice);
    try (HeadStart early = new HeadStart(folder, installed)) {
      Manifest manifest = Manifest.read(folder);
      Opening opening =
          early.opening(
              provider(manifest.provider(), folder, installed), folder.resolve(manifest.plan()));
      manifest.verify(folder);
      for (String name : manifest.changedDocuments(folder)) {
        progress.notice(
            "%s is not the one that was saved with the plan in %s, and may describe another"
                .formatted(name, folder));
      }
      return opening.open(options);
    } catch (IOException e) {
      throw unreadable(folder, e);
    }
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
    Manifest manifest = Manifest.read(folder);
    try {
      manifest.verify(folder);
    } catch (IOException e) {
      throw unreadable(folder, e);
    }
    return new Description(manifest.provider(), manifest.parseSignature(folder));
  }

  private static BadInputException unreadable(Path folder, IOException cause) {
    return new BadInputException("cannot read the bundle " + folder + ": " + cause, cause);
  }

  private static Provider provider(String name, Path folder, List<Provider> installed) {
    for (Provider provider : installed) {
      if (provider.name().equals(name)) {
        return provider;
      }
    }
    throw new UnavailableException(
        ("the bundle %s needs the provider '%s', but the class path has only %s: add the jar that"
                + " registers it with ServiceLoader, or optimize the model again here")
            .formatted(folder, name, installed.stream().map(Provider::name).toList()));
  }
}
