package io.lathe.internal.bundle;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Folders;
import io.lathe.internal.util.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Removes the folders of plans that are no longer a bundle's. One that is still being read is only
 * marked, and its last reader or a later save removes it. What cannot be removed costs only space,
 * so nothing here fails.
 */
final class OldPlans {
  /** Marks an old plan, and lists its files. Whatever else is in the folder is the user's. */
  private static final String MARK = ".lathe-replaced.json";

  private OldPlans() {}

  /** Removes the files that a manifest lists. */
  static void retire(Path bundle, Manifest replaced) {
    mark(
        bundle.resolve(replaced.plan()),
        replaced.files().stream().map(Manifest.Entry::path).toList());
    removeIfMarked(bundle.resolve(replaced.plan()));
  }

  /** Removes a folder that no manifest names. */
  static void retireOrphan(Path plan) {
    try (Stream<Path> all = Files.walk(plan)) {
      if (!Files.exists(plan.resolve(MARK))) {
        mark(plan, all.skip(1).map(file -> plan.relativize(file).toString()).toList());
      }
      removeIfMarked(plan);
    } catch (IOException | UncheckedIOException _) {
      // Another save is removing it.
    }
  }

  static void removeIfMarked(Path plan) {
    try {
      if (Files.exists(plan.resolve(MARK))) {
        Path real = plan.toRealPath();
        Set<Path> ours =
            Stream.of(Json.read(real.resolve(MARK), String[].class))
                .map(real::resolve)
                .collect(Collectors.toSet());
        PlanLock.unlessShared(real, () -> removeMarked(real, ours));
      }
    } catch (IOException | BadInputException _) {
      // Another process has been quicker.
    }
  }

  private static void removeMarked(Path plan, Set<Path> ours) {
    Folders.delete(plan, ours::contains);
    String[] left = plan.toFile().list();
    if (left != null && List.of(left).equals(List.of(MARK))) {
      Folders.delete(plan, _ -> true);
    }
  }

  private static void mark(Path plan, List<String> files) {
    try {
      if (Files.isDirectory(plan)) {
        AtomicFiles.writeString(plan.resolve(MARK), Json.write(files));
      }
    } catch (BadInputException _) {
      // The next save tries again.
    }
  }
}
