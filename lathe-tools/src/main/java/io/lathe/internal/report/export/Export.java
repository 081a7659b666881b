package io.lathe.internal.report.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.BadInputException;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.AtomicFiles.Contents;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Sha256;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;

/**
 * The files that an export put in a folder. All are made and on the disk before the first takes its
 * name, and only the untouched files of an earlier export are replaced.
 *
 * @param stale what an export of another report left there
 */
public record Export(List<String> files, List<String> stale) {

  /**
   * Exports a report, with a provenance manifest.
   *
   * @param force whether to replace files that no export wrote, or that were edited since
   * @throws BadInputException if a file is in the way or cannot be written
   */
  public static Export write(
      ReportFile source, Set<ExportFormat> formats, Path folder, boolean force) {
    if (Files.exists(folder) && !Files.isDirectory(folder)) {
      throw new BadInputException("cannot export to " + folder + ": it is a file, not a folder");
    }
    Map<String, byte[]> files = new LinkedHashMap<>();
    formats.stream().sorted().forEach(format -> files.putAll(format.render(source)));
    try {
      Optional<List<Provenance.Entry>> listed = Provenance.listed(folder);
      List<Provenance.Entry> earlier = untouched(listed.orElse(List.of()), folder);
      String origin = Sha256.of(source.bytes());
      List<Provenance.Entry> entries = new ArrayList<>(earlier);
      entries.removeIf(entry -> files.containsKey(entry.path()));
      List<String> stale =
          entries.stream()
              .filter(each -> !each.reportSha256().equals(origin))
              .map(Provenance.Entry::path)
              .toList();
      files.forEach(
          (name, bytes) ->
              entries.add(new Provenance.Entry(name, bytes.length, Sha256.of(bytes), origin)));
      files.put(Provenance.FILE, Json.write(Provenance.of(source, entries)).getBytes(UTF_8));

      List<String> ours = new ArrayList<>(earlier.stream().map(Provenance.Entry::path).toList());
      listed.ifPresent(_ -> ours.add(Provenance.FILE));
      AtomicFiles.writeAll(folder, changed(files, folder, ours, force));
      return new Export(List.copyOf(files.keySet()), stale);
    } catch (IOException e) {
      throw new BadInputException("cannot export to " + folder + ": " + UserFiles.reason(e), e);
    }
  }

  private static List<Provenance.Entry> untouched(List<Provenance.Entry> listed, Path folder)
      throws IOException {
    List<Provenance.Entry> untouched = new ArrayList<>();
    for (Provenance.Entry entry : listed) {
      Path file = folder.resolve(entry.path());
      if (hasSize(file, entry.bytes()) && Sha256.of(file).equals(entry.sha256())) {
        untouched.add(entry);
      }
    }
    return untouched;
  }

  /** Returns the files that are not there yet as they should be. */
  private static SequencedMap<String, Contents> changed(
      Map<String, byte[]> files, Path folder, List<String> ours, boolean force) throws IOException {
    // A bundle's report is the evidence for its plan, even where an export has listed it.
    boolean bundle = Files.exists(folder.resolve("manifest.json"));
    SequencedMap<String, Contents> changed = new LinkedHashMap<>();
    List<String> inTheWay = new ArrayList<>();
    for (Map.Entry<String, byte[]> each : files.entrySet()) {
      String name = each.getKey();
      Path file = folder.resolve(name);
      if (hasSize(file, each.getValue().length)
          && Arrays.equals(Files.readAllBytes(file), each.getValue())) {
        continue;
      }
      if (Files.isDirectory(file)) {
        throw new BadInputException("cannot write " + file + ": it is a folder");
      }
      boolean replaceable =
          force || (ours.contains(name) && !(bundle && name.startsWith("report.")));
      if (!replaceable && Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
        inTheWay.add(name);
      }
      changed.put(name, out -> out.write(each.getValue()));
    }
    if (!inTheWay.isEmpty()) {
      throw new BadInputException(
          "exporting to %s would replace %s, which no export left like that; name another folder, or give --force"
              .formatted(folder, String.join(", ", inTheWay)));
    }
    return changed;
  }

  private static boolean hasSize(Path file, long size) throws IOException {
    return Files.isRegularFile(file) && Files.size(file) == size;
  }
}
