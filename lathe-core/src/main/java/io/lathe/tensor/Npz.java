package io.lathe.tensor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** NumPy's archive of named arrays, as {@code numpy.savez} and its compressing twin write it. */
public final class Npz {
  private static final String SUFFIX = ".npy";

  /** Deflate cannot shrink data further, so an entry that claims more is damaged. */
  private static final long MAX_COMPRESSION = 1032;

  /** Equal tensors give equal files. */
  private static final LocalDateTime TIMESTAMP = LocalDateTime.of(2000, 1, 1, 0, 0);

  private Npz() {}

  /**
   * Reads every array, in the file's order. The garbage collector frees the tensors.
   *
   * @throws BadInputException naming the file and its fault
   */
  public static Tensors read(Path file) {
    return UserFiles.read(
        file,
        () -> {
          try (ZipFile zip = new ZipFile(file.toFile())) {
            return readAll(zip, Files.size(file));
          } catch (ZipException e) {
            throw new BadInputException(whyNotAnArchive(file), e);
          }
        });
  }

  /**
   * Writes the arrays atomically, uncompressed and in the map's order.
   *
   * @throws BadInputException if NumPy lacks an element type, or the file cannot be written
   */
  public static void write(Path file, Map<String, Tensor> tensors) {
    AtomicFiles.write(
        file,
        out -> {
          try (ZipOutputStream zip = new ZipOutputStream(out)) {
            for (Map.Entry<String, Tensor> named : tensors.entrySet()) {
              try {
                writeEntry(zip, named.getKey(), named.getValue());
              } catch (BadInputException | IllegalArgumentException e) {
                throw new BadInputException(
                    "cannot write '%s' to %s: %s".formatted(named.getKey(), file, e.getMessage()),
                    e);
              }
            }
          }
        });
  }

  private static Tensors readAll(ZipFile zip, long fileBytes) {
    // Entries may overlap, so they share one allowance.
    long unclaimed = fileBytes;
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    for (ZipEntry entry : Collections.list(zip.entries())) {
      String name = entry.getName();
      if (entry.isDirectory()) {
        continue;
      }
      if (name.endsWith("/data.pkl")) {
        throw new BadInputException(
            "it is a PyTorch checkpoint: save the tensors with numpy.savez(file, name=array)");
      }
      if (!name.endsWith(SUFFIX)) {
        throw new BadInputException("it is a zip archive, but '" + name + "' is not a NumPy array");
      }
      name = name.substring(0, name.length() - SUFFIX.length());
      if (tensors.containsKey(name)) {
        throw new BadInputException("it has two arrays named '" + name + "'");
      }
      if (entry.getCompressedSize() < 0 || entry.getCompressedSize() > unclaimed) {
        throw new BadInputException(
            "array '" + name + "' is damaged: it is larger than its archive");
      }
      unclaimed -= entry.getCompressedSize();
      try {
        tensors.put(name, readEntry(zip, entry));
      } catch (BadInputException e) {
        throw new BadInputException("array '" + name + "': " + e.getMessage(), e);
      } catch (IOException e) {
        throw new BadInputException("array '" + name + "' is damaged: " + UserFiles.reason(e), e);
      }
    }
    return Tensors.of(tensors);
  }

  private static Tensor readEntry(ZipFile zip, ZipEntry entry) throws IOException {
    long maxBytes =
        entry.getCompressedSize() * (entry.getMethod() == ZipEntry.STORED ? 1 : MAX_COMPRESSION);
    try (CheckedInputStream in = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
      Tensor tensor = Npy.decode(in, Math.min(entry.getSize(), maxBytes));
      // ZipFile leaves the checksum to its caller.
      if (in.read() != -1 || in.getChecksum().getValue() != entry.getCrc()) {
        throw new ZipException("its length or checksum is wrong");
      }
      return tensor;
    }
  }

  private static String whyNotAnArchive(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return switch (in.read()) {
        case 0x93 -> "it is one unnamed array: save it with numpy.savez(file, name=array)";
        case 'P' -> "the archive is truncated or damaged";
        default ->
            new String(in.readNBytes(32), ISO_8859_1).contains("https://git-lfs")
                ? "it is a Git LFS pointer, not the file itself: fetch that with 'git lfs pull'"
                : "it is not an npz file";
      };
    }
  }

  private static void writeEntry(ZipOutputStream zip, String name, Tensor tensor)
      throws IOException {
    if (name.indexOf('\0') >= 0) {
      throw new BadInputException("NumPy would cut the name at its NUL character");
    }
    NpyHeader header = NpyHeader.of(tensor);
    // An uncompressed entry states its size and checksum ahead of its data.
    var checked = new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32());
    Npy.encode(header, tensor, checked);
    ZipEntry entry = new ZipEntry(name + SUFFIX);
    entry.setMethod(ZipEntry.STORED);
    entry.setSize(header.toBytes().length + tensor.shape().size() * header.elementBytes());
    entry.setCrc(checked.getChecksum().getValue());
    entry.setTimeLocal(TIMESTAMP);
    zip.putNextEntry(entry);
    Npy.encode(header, tensor, zip);
    zip.closeEntry();
  }
}
