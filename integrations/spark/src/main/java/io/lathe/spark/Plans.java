package io.lathe.spark;

import io.lathe.bundle.Bundle;
import io.lathe.error.LatheException;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An executor's plans: one for each bundle, shared by its tasks and kept between them. */
final class Plans {
  /** Nothing tells an executor that a bundle is done with, so it keeps those used last. */
  static final int KEPT = 4;

  private static final Logger LOG = LoggerFactory.getLogger(BundleScorer.class);
  private static final Progress NOTICES =
      new Progress() {
        @Override
        public void notice(String message) {
          LOG.warn("{}", message);
        }
      };

  static final Plans OF_THIS_JVM = new Plans();

  static {
    // The plans stay open, as tasks may still be running.
    Runtime.getRuntime().addShutdownHook(new Thread(OF_THIS_JVM::deleteFolders, "lathe-spark"));
  }

  /** The root counts because in local mode it goes with the context, and the JVM lives on. */
  private record Key(Path root, String digest, boolean trusted) {}

  private final Map<Key, Shared> byLastUse = new LinkedHashMap<>(16, 0.75f, true);

  /** Returns a bundle's plan, which is unpacked under {@code root}. Close the result once. */
  Shared borrow(Shipment bundle, Path root) {
    Shared shared;
    List<Shared> evicted = new ArrayList<>();
    synchronized (this) {
      shared =
          byLastUse.computeIfAbsent(
              new Key(root, bundle.digest(), bundle.trusted()), _ -> new Shared(root));
      shared.users++;
      for (var all = byLastUse.values().iterator(); byLastUse.size() > KEPT && all.hasNext(); ) {
        Shared oldest = all.next();
        if (oldest.users == 0) {
          all.remove();
          evicted.add(oldest);
        }
      }
    }
    boolean opened = false;
    try {
      evicted.forEach(Shared::discard);
      shared.open(bundle);
      opened = true;
      return shared;
    } finally {
      if (!opened) {
        shared.close();
      }
    }
  }

  private synchronized void deleteFolders() {
    byLastUse.values().forEach(Shared::deleteFolder);
  }

  /** One bundle's plan. Closing it ends one borrower's use. */
  final class Shared implements AutoCloseable {
    private final Path root;
    private int users;
    private volatile @Nullable Path folder;
    private volatile @Nullable Plan plan;

    private Shared(Path root) {
      this.root = root;
    }

    Plan plan() {
      return Objects.requireNonNull(plan);
    }

    /** The first task opens the plan while the others wait. If it fails, the next tries again. */
    private synchronized void open(Shipment bundle) {
      if (plan != null) {
        return;
      }
      try {
        Path unpacked = Files.createTempDirectory(root, "lathe-bundle-");
        folder = unpacked;
        bundle.unpack(unpacked);
        plan =
            bundle.trusted()
                ? Bundle.openTrusted(unpacked, NOTICES)
                : Bundle.open(unpacked, NOTICES);
        LOG.info("opened the {} bundle {} in {}", bundle.provider(), bundle.digest(), unpacked);
      } catch (IOException e) {
        throw new LatheException("cannot unpack the bundle in " + root + ": " + e, e);
      } finally {
        if (plan == null) {
          deleteFolder();
        }
      }
    }

    private void discard() {
      if (plan != null) {
        plan.close();
      }
      deleteFolder();
    }

    private void deleteFolder() {
      Path unpacked = folder;
      if (unpacked == null) {
        return;
      }
      try (Stream<Path> files = Files.walk(unpacked)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      } catch (IOException | UncheckedIOException _) {
        // Spark removes the root too, and may have been first.
      }
    }

    @Override
    public void close() {
      synchronized (Plans.this) {
        users--;
      }
    }
  }
}
