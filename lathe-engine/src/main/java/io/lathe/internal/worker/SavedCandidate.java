package io.lathe.internal.worker;

import io.lathe.internal.bundle.Opening;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.plan.BuiltCandidate;
import io.lathe.internal.routing.RoutingProvider;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.Unreachable;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A plan that was opened from a candidate's files, with those very files to save again. They are
 * mapped, so they need no name on the disk, and the system frees them however the process ends.
 *
 * @param files by relative path; a folder has no contents
 */
public record SavedCandidate(
    Plan plan,
    Map<Path, Optional<Contents>> files,
    Map<String, String> configuration,
    List<Placement> placements)
    implements Candidate {

  /** One file. */
  public record Contents(MemorySegment bytes, boolean executable) {}

  /** Opens a private copy of stored files, as a candidate that does not describe itself. */
  public static SavedCandidate open(
      Provider provider, BuiltCandidate.Saver source, Progress progress) throws IOException {
    Workspace workspace = new Workspace();
    try {
      Path folder = Files.createDirectory(workspace.folder().resolve("plan"));
      source.save(folder);
      return open(provider, workspace, folder, progress);
    } catch (IOException | RuntimeException | Error e) {
      workspace.close();
      throw e;
    }
  }

  /** Opens a folder in a workspace, and takes over closing that unless it throws. */
  static SavedCandidate open(
      Provider provider, Workspace workspace, Path folder, Candidate built, Progress progress)
      throws IOException {
    SavedCandidate bare = open(provider, workspace, folder, progress);
    return new SavedCandidate(bare.plan, bare.files, built.configuration(), built.placements());
  }

  private static SavedCandidate open(
      Provider provider, Workspace workspace, Path folder, Progress progress) throws IOException {
    Map<Path, Optional<Contents>> files = new LinkedHashMap<>();
    try (Stream<Path> all = Files.walk(folder)) {
      for (Path path : all.toList()) {
        files.put(
            folder.relativize(path),
            Files.isDirectory(path) ? Optional.empty() : Optional.of(map(path)));
      }
    }
    Plan plan = openPlan(provider, folder, progress);
    if (Providers.isOurs(provider.getClass()) && !(provider instanceof RoutingProvider)) {
      workspace.close();
    } else {
      // Lathe's own plans are done with their folder once open, but another's may read it later.
      var _ = Unreachable.then(plan, workspace::close);
    }
    return new SavedCandidate(plan, files, Map.of(), List.of());
  }

  /** Opens what a candidate of this run has saved. The folder must outlast the plan. */
  public static Plan openPlan(Provider provider, Path folder, Progress progress)
      throws IOException {
    try (Opening opening = Opening.of(provider, folder)) {
      // The only kernels in a run's files are those that its caller gave it.
      return opening.open(OpenOptions.defaults().withProgress(progress).withTrustedKernels(true));
    }
  }

  private static Contents map(Path file) throws IOException {
    return new Contents(Segments.map(file, Arena.ofAuto()), Files.isExecutable(file));
  }

  @Override
  public void save(Path folder) throws IOException {
    for (Map.Entry<Path, Optional<Contents>> file : files.entrySet()) {
      Path path = folder.resolve(file.getKey().toString());
      if (file.getValue().orElse(null) instanceof Contents(var bytes, boolean executable)) {
        try (OutputStream out = Files.newOutputStream(path)) {
          Segments.write(bytes, out);
        }
        if (executable) {
          var _ = path.toFile().setExecutable(true, false);
        }
      } else {
        Files.createDirectories(path);
      }
    }
  }
}
