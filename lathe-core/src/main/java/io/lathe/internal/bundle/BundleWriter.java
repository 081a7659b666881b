package io.lathe.internal.bundle;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Folders;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.LibraryFiles;
import io.lathe.model.Signature;
import io.lathe.plan.Candidate;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/**
 * Saves a bundle so that its folder holds the whole old plan or the whole new one at every moment.
 *
 * <p>Each plan gets a folder of its own under {@code plan/}, and renaming the manifest into place
 * is the one step that switches between them. The bundle's folder itself is never moved, so it may
 * be a mount point, a link or the working directory, and other files in it are left alone. Several
 * processes may save at once, and the last rename wins.
 */
public final class BundleWriter {
  private static final String STAGING = ".lathe-staging-";
  private static final Duration ABANDONED_AFTER = Duration.ofHours(1);
  private static final Duration RENAMES_TAKE = Duration.ofSeconds(10);

  /** What file systems and file managers leave in a folder that its owner sees as empty. */
  private static final Set<String> CLUTTER = Set.of(".DS_Store", "Thumbs.db", "lost+found");

  private BundleWriter() {}

  /**
   * Checks that a bundle may be saved in a folder: one that is new, empty or a bundle already.
   *
   * @throws BadInputException if not
   */
  public static void checkDestination(Path folder) {
    Path existing = Folders.nearestExisting(folder);
    if (!Files.isDirectory(existing)) {
      throw refusal(folder, existing + " is not a folder");
    }
    if (!Files.isWritable(existing)) {
      throw refusal(folder, existing + " is not writable");
    }
    try {
      if (Files.exists(folder) && !isEmpty(folder)) {
        Manifest.read(folder);
      }
    } catch (IOException e) {
      throw refusal(folder, e.toString());
    } catch (BadInputException e) {
      throw new BadInputException(
          "will not write into %s, which is not empty (%s); name a new or empty folder"
              .formatted(folder, e.getMessage()),
          e);
    }
  }

  /**
   * Saves a candidate as a bundle.
   *
   * @param documents the text of files, by name, that go beside the manifest, such as the report
   */
  public static void write(
      Path folder,
      String provider,
      Signature signature,
      Candidate candidate,
      Map<String, String> documents) {
    checkDestination(folder);
    boolean created = !Files.exists(folder);
    String id = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
    Path staging = folder.resolve(STAGING + id);
    try {
      Path plan = Files.createDirectories(staging.resolve(Manifest.PLANS));
      removeAbandoned(folder);
      candidate.save(plan);
      Files.write(plan.resolve(PlanLock.FILE), new byte[0]);
      List<Manifest.Entry> beside = new ArrayList<>();
      for (Map.Entry<String, String> document : new TreeMap<>(documents).entrySet()) {
        Path file = Files.writeString(staging.resolve(document.getKey()), document.getValue());
        beside.add(Manifest.Entry.of(staging, file));
      }
      Manifest manifest =
          Manifest.of(
              provider,
              signature,
              Manifest.PLANS + "/" + id,
              list(plan),
              beside,
              environment(provider, plan));
      Files.writeString(staging.resolve(Manifest.FILE), Json.write(manifest));
      for (Path file : filesIn(staging)) {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
          channel.force(true);
        }
      }
      SaveLock.holding(
          folder.resolve(STAGING + "lock"),
          () -> commit(folder, staging, manifest, documents.keySet()));
    } catch (IOException | UncheckedIOException e) {
      throw new BadInputException("cannot save the bundle in " + folder + ": " + e, e);
    } finally {
      discard(folder, staging);
      if (created && !Files.exists(folder.resolve(Manifest.FILE))) {
        // File.delete passes over a folder that another save has begun to fill.
        var _ = folder.resolve(Manifest.PLANS).toFile().delete();
        var _ = folder.toFile().delete();
      }
    }
  }

  /** What cannot be told is left out, so that the plan is checked wherever it is opened. */
  private static Map<String, String> environment(String provider, Path plan) {
    return Providers.named(provider, Providers.installed(_ -> {}))
        .map(each -> RuntimeFacts.of(each, plan))
        .orElseGet(RuntimeFacts::ofHost);
  }

  private static void commit(Path folder, Path staging, Manifest manifest, Set<String> documents)
      throws IOException {
    Path file = folder.resolve(Manifest.FILE);
    Optional<Manifest> old =
        Files.exists(file) ? Optional.of(Manifest.read(folder)) : Optional.empty();
    Files.createDirectories(folder.resolve(Manifest.PLANS));
    Files.move(staging.resolve(Manifest.PLANS), folder.resolve(manifest.plan()), ATOMIC_MOVE);
    Files.move(staging.resolve(Manifest.FILE), file, ATOMIC_MOVE);
    for (String name : documents) {
      Files.move(staging.resolve(name), folder.resolve(name), ATOMIC_MOVE);
    }
    old.ifPresent(replaced -> OldPlans.retire(folder, replaced));
    removeOrphans(folder);
  }

  /**
   * A save moves its plan in and then its manifest. So a plan that is there, and whose manifest is
   * next found neither waiting nor in place, can never become the bundle's.
   */
  private static void removeOrphans(Path folder) {
    for (Path plan : LibraryFiles.children(folder.resolve(Manifest.PLANS), "[0-9a-f]".repeat(8))) {
      String id = String.valueOf(plan.getFileName());
      if (Files.isDirectory(plan, LinkOption.NOFOLLOW_LINKS)
          && !Files.exists(folder.resolve(STAGING + id, Manifest.FILE))
          && !folder.resolve(Manifest.read(folder).plan()).equals(plan)) {
        OldPlans.retireOrphan(plan);
      }
    }
  }

  /** Whether the save that wrote a manifest is still putting its documents in place. */
  static boolean isSaving(Path folder, Manifest manifest) {
    Path staging = folder.resolve(STAGING + Path.of(manifest.plan()).getFileName());
    return staging.toFile().lastModified() > Instant.now().minus(RENAMES_TAKE).toEpochMilli();
  }

  /** Returns the manifest of a save that has not got as far as renaming it. */
  private static Optional<Manifest> uncommitted(Path staging) {
    try {
      return Optional.of(Manifest.read(staging));
    } catch (BadInputException _) {
      return Optional.empty();
    }
  }

  /** Removes a staging folder, and a plan that has left it without becoming the bundle's. */
  private static void discard(Path folder, Path staging) {
    uncommitted(staging).ifPresent(manifest -> OldPlans.retire(folder, manifest));
    Folders.delete(staging, _ -> true);
  }

  private static List<Manifest.Entry> list(Path plan) throws IOException {
    List<Manifest.Entry> entries = new ArrayList<>();
    for (Path file : filesIn(plan)) {
      entries.add(Manifest.Entry.of(plan, file));
    }
    return entries;
  }

  private static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> all = Files.walk(folder)) {
      return all.filter(Files::isRegularFile).sorted().toList();
    }
  }

  private static boolean isEmpty(Path folder) throws IOException {
    Set<String> report = NoPlanReport.filesIn(folder);
    List<String> names;
    try (Stream<Path> children = Files.list(folder)) {
      names = children.map(child -> child.getFileName().toString()).toList();
    }
    // A first save that is killed between its two renames has made the folder of plans.
    boolean halfCommitted =
        names.stream()
            .anyMatch(
                name -> name.startsWith(STAGING) && uncommitted(folder.resolve(name)).isPresent());
    return names.stream()
        .allMatch(
            name ->
                name.startsWith(STAGING)
                    || CLUTTER.contains(name)
                    || report.contains(name)
                    || (halfCommitted && name.equals(Manifest.PLANS)));
  }

  /** Removes what a killed process left. A recent folder may belong to one that is still saving. */
  private static void removeAbandoned(Path folder) throws IOException {
    long cutoff = Instant.now().minus(ABANDONED_AFTER).toEpochMilli();
    try (Stream<Path> children = Files.list(folder)) {
      children
          .filter(child -> child.getFileName().toString().startsWith(STAGING))
          .filter(child -> child.toFile().lastModified() < cutoff)
          .forEach(child -> discard(folder, child));
    }
  }

  private static BadInputException refusal(Path folder, String why) {
    return new BadInputException("cannot save a bundle in " + folder + ": " + why);
  }
}
