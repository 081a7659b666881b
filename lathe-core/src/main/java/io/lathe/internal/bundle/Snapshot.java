package io.lathe.internal.bundle;

import io.lathe.error.BadInputException;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.Cleaner;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** One whole version of a bundle, which saves may replace while it is read. */
public final class Snapshot {
  /** Each further try takes a further save, finished at just the wrong moment. */
  private static final int TRIES = 100;

  private final Path bundle;
  private final Manifest manifest;
  private final Path plan;

  /** Reads what it needs of a snapshot. It may be called again, with a newer one. */
  public interface Reader<T> {
    T read(Snapshot snapshot) throws IOException;
  }

  private static final class Cleaning {
    static final Cleaner CLEANER = Cleaner.create();
  }

  private Snapshot(Path bundle) {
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
      Snapshot snapshot = new Snapshot(bundle);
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
    PlanLock lock = Files.isDirectory(plan) ? PlanLock.share(plan).orElse(null) : null;
    if (lock == null) {
      return opened;
    }
    Cleaner.Cleanable release = Cleaning.CLEANER.register(opened, () -> release(lock));
    Class<?>[] interfaces =
        Stream.concat(
                Stream.of(Plan.class),
                Stream.<Class<?>>iterate(opened.getClass(), Objects::nonNull, Class::getSuperclass)
                    .flatMap(type -> Stream.of(type.getInterfaces())))
            .flatMap(type -> Stream.concat(Stream.of(type), Stream.of(type.getInterfaces())))
            .filter(type -> Modifier.isPublic(type.getModifiers()) && !type.isSealed())
            .distinct()
            .toArray(Class<?>[]::new);
    return (Plan)
        Proxy.newProxyInstance(
            opened.getClass().getClassLoader(),
            interfaces,
            (proxy, method, arguments) -> {
              if (method.getDeclaringClass() == Object.class && method.getName().equals("equals")) {
                return proxy == arguments[0];
              }
              try {
                return method.invoke(opened, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              } finally {
                if (method.getName().equals("close") && arguments == null) {
                  release.clean();
                }
              }
            });
  }

  private boolean isCurrent() {
    return Manifest.read(bundle).plan().equals(manifest.plan());
  }

  private void release(PlanLock lock) {
    lock.release();
    OldPlans.removeIfMarked(plan);
  }
}
