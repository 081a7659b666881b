package io.lathe.spark;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.error.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * A bundle on its way to the executors. A task carries only this handle, and an executor fetches
 * the bytes when it unpacks them.
 *
 * @param digest the archive's SHA-256, which tells bundles apart wherever they came from
 * @param pieces a zip archive, cut up because an array holds at most 2 GiB
 */
record Shipment(String digest, String provider, boolean trusted, List<Broadcast<byte[]>> pieces)
    implements Serializable {
  static final int PIECE_BYTES = 32 << 20;

  static Shipment of(JavaSparkContext context, Path folder, String provider, int pieceBytes) {
    MessageDigest digest = sha256();
    List<Broadcast<byte[]>> pieces = new ArrayList<>();
    Consumer<byte[]> send =
        piece -> {
          digest.update(piece);
          pieces.add(context.broadcast(piece));
        };
    try (ZipOutputStream zip = new ZipOutputStream(new Cutter(pieceBytes, send));
        Stream<Path> plan =
            Files.walk(folder.resolve(planOf(folder)), FileVisitOption.FOLLOW_LINKS)) {
      zip.setLevel(Deflater.NO_COMPRESSION);
      // The reports, older plans and whatever else the user keeps in the folder, stay behind.
      List<Path> files =
          Stream.concat(
                  Stream.of(folder.resolve("manifest.json")),
                  plan.filter(Files::isRegularFile).sorted())
              .toList();
      for (Path file : files) {
        ZipEntry entry =
            new ZipEntry(folder.relativize(file).toString().replace(File.separatorChar, '/'));
        entry.setTime(0);
        zip.putNextEntry(entry);
        Files.copy(file, zip);
      }
    } catch (IOException | UncheckedIOException e) {
      throw new BadInputException("cannot read the bundle " + folder + ": " + e, e);
    }
    return new Shipment(HexFormat.of().formatHex(digest.digest()), provider, false, pieces);
  }

  /** Returns the folder of the plan that a bundle has now, or "" if that cannot be told. */
  static String planOf(Path bundle) {
    try {
      return new ObjectMapper()
          .readTree(bundle.resolve("manifest.json").toFile())
          .path("plan")
          .asText();
    } catch (IOException _) {
      return "";
    }
  }

  void destroy() {
    pieces.forEach(Broadcast::destroy);
  }

  Shipment withTrust() {
    return new Shipment(digest, provider, true, pieces);
  }

  /** Writes the bundle into an empty folder. Opening it checks each file against the manifest. */
  @SuppressWarnings("JdkObsolete") // SequenceInputStream takes nothing else.
  void unpack(Path folder) throws IOException {
    Iterator<Broadcast<byte[]>> rest = pieces.iterator();
    Enumeration<InputStream> streams =
        new Enumeration<>() {
          @Override
          public boolean hasMoreElements() {
            return rest.hasNext();
          }

          @Override
          public InputStream nextElement() {
            return new ByteArrayInputStream(rest.next().value());
          }
        };
    try (ZipInputStream zip = new ZipInputStream(new SequenceInputStream(streams))) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        Path file = folder.resolve(entry.getName());
        Files.createDirectories(file.getParent());
        Files.copy(zip, file);
      }
    }
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM has SHA-256", e);
    }
  }

  /** Hands on what is written, whenever that is enough for a piece. */
  private static final class Cutter extends OutputStream {
    private final ByteArrayOutputStream held = new ByteArrayOutputStream();
    private final int pieceBytes;
    private final Consumer<byte[]> send;

    Cutter(int pieceBytes, Consumer<byte[]> send) {
      this.pieceBytes = pieceBytes;
      this.send = send;
    }

    @Override
    public void write(int value) {
      held.write(value);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      if (held.size() + length > pieceBytes) {
        cut();
      }
      held.write(bytes, offset, length);
    }

    @Override
    public void close() {
      cut();
    }

    private void cut() {
      if (held.size() > 0) {
        send.accept(held.toByteArray());
        held.reset();
      }
    }
  }
}
