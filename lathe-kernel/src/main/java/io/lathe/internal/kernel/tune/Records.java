package io.lathe.internal.kernel.tune;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.UserFiles;
import io.lathe.plan.Progress;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** A file of trials, which any number of processes read and add to. */
public final class Records {
  /**
   * What a merge did.
   *
   * @param added how many trials were new to the file, or newer than its own
   * @param trials how many it now has
   * @param skipped how many lines of the sources were damaged, or in another release's format
   */
  public record Merged(int added, int trials, int tasks, List<String> machines, int skipped) {}

  /** A file's entries, of which none outdates another, and its records in other formats. */
  private static final class Contents {
    final Map<List<String>, Entry> entries = new LinkedHashMap<>();
    final Set<String> foreign = new LinkedHashSet<>();
    int skipped;

    boolean add(Entry entry) {
      Entry old = entries.get(entry.subject());
      if (old == null || old.at() <= entry.at()) {
        entries.put(entry.subject(), entry);
      }
      return old == null || old.at() < entry.at();
    }
  }

  @FunctionalInterface
  private interface Change<T> {
    T apply(RandomAccessFile file) throws IOException;
  }

  private static final int GZIP = 0x1f8b;

  private final Path file;
  private final Progress progress;
  private boolean writable = true;

  /** Trouble with the file costs only its records, and {@code progress} hears of it once. */
  Records(Path file, Progress progress) {
    this.file = file;
    this.progress = progress;
  }

  /**
   * Returns the entries of a file, which may be gzipped.
   *
   * @throws BadInputException if it cannot be read, or is some other kind of file
   */
  public static List<Entry> read(Path file) {
    return List.copyOf(contents(file).entries.values());
  }

  /**
   * Adds the records of some files to another, which need not exist.
   *
   * @throws BadInputException if any cannot be read or written; nothing has then changed
   */
  public static Merged merge(Path into, List<Path> sources) {
    List<Contents> others = sources.stream().map(Records::contents).toList();
    try {
      return locked(
          into,
          open -> {
            Contents all = contents(into, open);
            int added = 0;
            for (Contents other : others) {
              all.foreign.addAll(other.foreign);
              for (Entry entry : other.entries.values()) {
                added += all.add(entry) && entry instanceof Entry.Tried ? 1 : 0;
              }
            }
            replace(into, all.entries.values(), all.foreign);
            List<Entry> trials =
                all.entries.values().stream().filter(Entry.Tried.class::isInstance).toList();
            return new Merged(
                added,
                trials.size(),
                (int) trials.stream().map(Entry::key).distinct().count(),
                trials.stream().map(Entry::machine).distinct().sorted().toList(),
                others.stream().mapToInt(other -> other.skipped).sum());
          });
    } catch (IOException e) {
      throw new BadInputException("cannot write " + into + ": " + UserFiles.reason(e), e);
    }
  }

  /** Returns the file's entries. One that is unreadable, or not ours, is left alone from now on. */
  List<Entry> load() {
    try {
      return Files.exists(file) ? read(file) : List.of();
    } catch (BadInputException e) {
      giveUp("tuning without records: " + e.getMessage());
      return List.of();
    }
  }

  /** Adds an entry, in one write that is the operating system's once this returns. */
  void append(Entry entry) {
    change(
        open -> {
          if (isZipped(file)) {
            throw new BadInputException(file + " is compressed");
          }
          if (!isPlain(open)) {
            Contents all = contents(file, open);
            all.add(entry);
            replace(file, all.entries.values(), all.foreign);
            return entry;
          }
          long end = open.length();
          open.seek(Math.max(0, end - 1));
          boolean torn = end > 0 && open.read() != '\n';
          open.write(((torn ? "\n" : "") + RecordFormat.write(entry)).getBytes(UTF_8));
          return entry;
        });
  }

  /** Cuts a file that has outgrown {@code bytes} to half of that at most. */
  void trim(long bytes) {
    if (file.toFile().length() > bytes) {
      change(
          open -> {
            Contents all = contents(file, open);
            replace(file, Retention.keep(all.entries.values(), bytes / 2), all.foreign);
            progress.notice(
                file + " had grown large, and now holds a summary of each task's trials");
            return all;
          });
    }
  }

  private void change(Change<?> change) {
    try {
      if (writable) {
        locked(file, change);
      }
    } catch (IOException e) {
      giveUp("new trials are not kept: cannot write " + file + ": " + UserFiles.reason(e));
    } catch (BadInputException e) {
      giveUp("new trials are not kept: " + e.getMessage());
    }
  }

  private void giveUp(String notice) {
    writable = false;
    progress.notice(notice);
  }

  /**
   * Makes a change while no other process does. A process loses its lock when it closes any handle
   * of the file, so all access in this one is synchronized, and the change reads through the handle
   * that it is given.
   */
  private static synchronized <T> T locked(Path file, Change<T> change) throws IOException {
    Path folder = file.toAbsolutePath().getParent();
    if (folder != null && !Files.isDirectory(folder)) {
      Files.createDirectories(folder);
    }
    while (true) {
      Optional<Object> before = identity(file);
      try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
        var _ = open.getChannel().lock();
        // Whoever held the lock may have put a new file in this one's place.
        if (before.equals(identity(file))) {

          return change.apply(open);
        }
      }
    }
  }

  /** Whether the file is empty or begins in ASCII, so that UTF-8 can be added to it. */
  private static boolean isPlain(RandomAccessFile open) throws IOException {
    byte[] start = new byte[2];
    return open.read(start) < 2 || (start[0] > 0 && start[1] > 0);
  }

  private static Optional<Object> identity(Path file) throws IOException {
    if (!Files.exists(file)) {
      return Optional.empty();
    }
    Object key = Files.readAttributes(file, BasicFileAttributes.class).fileKey();
    return Optional.of(Objects.requireNonNullElse(key, file));
  }

  private static void replace(Path file, Collection<Entry> entries, Set<String> foreign) {
    AtomicFiles.write(
        file,
        plain -> {
          try (OutputStream out = isZipped(file) ? new GZIPOutputStream(plain) : plain) {
            for (String record : foreign) {
              out.write((record + "\n").getBytes(UTF_8));
            }
            for (Entry entry : entries) {
              out.write(RecordFormat.write(entry).getBytes(UTF_8));
            }
          }
        });
  }

  private static boolean isZipped(Path file) {
    return file.toString().endsWith(".gz");
  }

  private static synchronized Contents contents(Path file) {
    return contents(
        file,
        () -> {
          try (InputStream in = Files.newInputStream(file)) {
            return parse(in);
          }
        });
  }

  private static Contents contents(Path file, RandomAccessFile open) {
    return contents(file, () -> parse(Channels.newInputStream(open.getChannel().position(0))));
  }

  private static Contents contents(Path file, UserFiles.Parser<Contents> parser) {
    boolean empty = Files.isRegularFile(file) && file.toFile().length() == 0;
    return empty ? new Contents() : UserFiles.read(file, parser);
  }

  private static Contents parse(InputStream bytes) throws IOException {
    InputStream in = new BufferedInputStream(bytes, 1 << 16);
    int start;
    // A power cut can leave zeros in place of the first records.
    do {
      in.mark(2);
      start = in.read();
    } while (start == 0);
    boolean zipped = ((start << 8) | in.read()) == GZIP;
    in.reset();
    if (zipped) {
      return parse(new GZIPInputStream(in));
    }
    BufferedReader lines = UserFiles.reader(in);
    Contents contents = new Contents();
    boolean ours = false;
    boolean other = false;
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      List<String> records = RecordFormat.split(line.strip());
      if (records.isEmpty() && !RecordFormat.isStub(line.trim())) {
        other = true;
        contents.skipped++;
      }
      for (String record : records) {
        ours = true;
        Optional<Entry> entry = RecordFormat.read(record);
        entry.ifPresentOrElse(contents::add, () -> contents.skipped++);
        if (RecordFormat.isForeign(record)) {
          contents.foreign.add(record);
        }
      }
    }
    if (other && !ours) {
      throw new BadInputException("it holds no tuning records");
    }
    return contents;
  }
}
