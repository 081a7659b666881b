package io.lathe.internal.bundle;

import io.lathe.error.BadInputException;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** One whole version of a bundle, which saves may replace while it is read. */
public final class BundleSnapshot {
  /** Each further try takes a further save, finished at just the wrong moment. */
  private static final int TRIES = 100;

  private final Path bundle;
  private final Manifest manifest;
  private final Path plan;

  /** Reads what it needs of a snapshot. It may be called again, with a newer one. */
  public interface Reader<T> {
    T read(BundleSnapshot snapshot) throws IOException;
  }

  private BundleSnapshot(Path bundle) {
    this.bundle = bundle;
    this.manifest = Manifest.read(bundle);
    this.plan = real(bundle.resolve(manifest.plan()));
  }

  /** Does what {@link #read(Path, Reader, Consumer)} does, for a result that holds nothing. */
  public static <T> T read(Path bundle, Reader<T> reader) {
    return read(bundle, reader, _ -> {});
  }

  /**
   * Returns what a reader makes of the old plan or of the new one, and never of a part of either.
   *
   * @param discard frees a result that may have been made of a plan that was half removed
   * @throws BadInputException if the folder is not a bundle, or cannot be read
   */
  public static <T> T read(Path bundle, Reader<T> reader, Consumer<T> discard) {
    for (int i = 0; i < TRIES; i++) {
      BundleSnapshot snapshot = new BundleSnapshot(bundle);
      Optional<PlanLock> lock = PlanLock.share(snapshot.plan);
      try {
        T result = reader.read(snapshot);
        if (lock.isPresent() || snapshot.isCurrent()) {
          return result;
        }
        discard.accept(result);
      } catch (IOException | UncheckedIOException e) {
        if (snapshot.isCurrent()) {
          throw new BadInputException("cannot read the bundle " + bundle + ": " + e, e);
        }
      } catch (RuntimeException e) {
        if (snapshot.isCurrent()) {
          throw e;
        }
      } finally {
        lock.ifPresent(snapshot::release);
      }
    }
    throw new BadInputException(
        "cannot read the bundle %s: it was replaced %s times meanwhile".formatted(bundle, TRIES));
  }

  /** Follows links now, so that one which is later turned to another bundle changes nothing. */
  static Path real(Path path) {
    try {
      return path.toRealPath();
    } catch (IOException _) {
      return path;
    }
  }

  public Path bundle() {
    return bundle;
  }

  public Manifest manifest() {
    return manifest;
  }

  /** Returns the folder of the provider's files. */
  public Path plan() {
    return plan;
  }

  /** Returns the documents that are not the plan's, unless a save in progress explains that. */
  public List<String> changedDocuments() throws IOException {
    if (BundleWriter.isSaving(bundle, manifest)) {
      return List.of();
    }
    List<String> changed = manifest.changedDocuments(bundle);
    return changed.isEmpty() || isCurrent() ? changed : List.of();
  }

  /** Returns a plan that keeps these files until it is closed, for it may read them at any time. */
  public Plan keptFor(Plan opened) {
    return PlanLock.share(plan)
        .map(lock -> ClosingProxy.of(opened, () -> release(lock)))
        .orElse(opened);
  }

  private boolean isCurrent() {
    return Manifest.read(bundle).plan().equals(manifest.plan());
  }

  private void release(PlanLock lock) {
    lock.release();
    OldPlans.removeIfMarked(plan);
  }
}
