package io.lathe.internal.cache;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.internal.report.Report;
import io.lathe.internal.util.Json;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;

/**
 * One entry, open for reading: a zip file of an index, the report and the plan's files, in that
 * order. Being one file, it is replaced in one step, and stays whole for whoever has it open.
 * Reading a member to its end checks its CRC.
 */
final class EntryFile implements AutoCloseable {
  static final int FORMAT = 1;

  private static final String INDEX = "entry.json";
  private static final String REPORT = "report.json";
  private static final String PLAN = "plan/";
  private static final int MAX_JSON_BYTES = 256 << 20;

  private final ZipInputStream zip;

  /** The contents of {@code entry.json}. */
  record Index(
      int format,
      String key,
      String created,
      String model,
      String selected,
      Map<String, String> facts,
      List<Member> files) {}

  /** A file of the plan, or a folder if its path ends in a slash. */
  record Member(String path, boolean executable) {}

  /** All that a later format is sure to keep. */
  record Header(int format) {}

  EntryFile(Path file) throws IOException {
    zip = new ZipInputStream(new BufferedInputStream(Files.newInputStream(file), 1 << 18));
  }

  static void write(CacheKey key, Report report, Path plan, OutputStream out) throws IOException {
    List<Member> members = new ArrayList<>();
    try (Stream<Path> all = Files.walk(plan)) {
      for (Path file : all.skip(1).sorted().toList()) {
        String path =
            plan.relativize(file).toString().replace(plan.getFileSystem().getSeparator(), "/");
        members.add(
            Files.isDirectory(file)
                ? new Member(path + "/", false)
                : new Member(path, Files.isExecutable(file)));
      }
    }
    Index index =
        new Index(
            FORMAT,
            key.id(),
            Instant.now().truncatedTo(ChronoUnit.SECONDS).toString(),
            report.model(),
            Objects.requireNonNull(report.selected()),
            key.facts(),
            members);
    try (ZipOutputStream zip = new ZipOutputStream(out)) {
      zip.putNextEntry(new ZipEntry(INDEX));
      zip.write(Json.write(index).getBytes(UTF_8));
      zip.putNextEntry(new ZipEntry(REPORT));
      zip.write(Json.write(report).getBytes(UTF_8));
      zip.closeEntry();
      // Weights hardly compress, and trying is slow.
      zip.setLevel(Deflater.NO_COMPRESSION);
      for (Member member : members) {
        zip.putNextEntry(new ZipEntry(PLAN + member.path()));
        if (!member.path().endsWith("/")) {
          Files.copy(plan.resolve(member.path()), zip);
        }
      }
    }
  }

  /** Reads the index, which comes first, and checks that this is the entry for a key. */
  Index index(String key) throws IOException {
    byte[] json = json(INDEX);
    int format = Json.read(json, INDEX, Header.class).format();
    if (format != FORMAT) {
      throw new ZipException("it has format " + format + ", and this Lathe reads format " + FORMAT);
    }
    Index index = Json.read(json, INDEX, Index.class);
    if (!key.equals(index.key())) {
      throw new ZipException("it was stored under another key");
    }
    return index;
  }

  /** Reads the report, which comes second. */
  Report report() throws IOException {
    return Json.read(json(REPORT), REPORT, Report.class);
  }

  /** Copies the plan's files, which come last, into an empty folder. */
  void extract(Index index, Path folder) throws IOException {
    for (Member member : index.files()) {
      next(PLAN + member.path());
      Path file = folder.resolve(member.path()).normalize();
      if (!file.startsWith(folder.normalize())) {
        throw new ZipException("'" + member.path() + "' is outside the plan's folder");
      }
      if (member.path().endsWith("/")) {
        Files.createDirectories(file);
      } else {
        Files.copy(zip, file);
        if (member.executable()) {
          var _ = file.toFile().setExecutable(true, false);
        }
      }
    }
  }

  private byte[] json(String name) throws IOException {
    next(name);
    byte[] bytes = zip.readNBytes(MAX_JSON_BYTES);
    if (zip.read() >= 0) {
      throw new ZipException(name + " is too large");
    }
    return bytes;
  }

  private void next(String name) throws IOException {
    ZipEntry entry = zip.getNextEntry();
    if (entry == null || !entry.getName().equals(name)) {
      throw new ZipException(name + " is missing from it");
    }
  }

  @Override
  public void close() throws IOException {
    zip.close();
  }
}
