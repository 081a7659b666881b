package io.lathe.internal.hub;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNullElse;

import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.text.Numbers;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Completes a partial file, from wherever an earlier attempt or process stopped. */
final class Download {
  private static final int BUFFER_BYTES = 1 << 18;

  private final Http http;
  private final URI uri;
  private final RemoteFile file;
  private final Progress progress;
  private long have;

  Download(Http http, URI uri, RemoteFile file, Progress progress) {
    this.http = http;
    this.uri = uri;
    this.file = file;
    this.progress = progress;
  }

  /**
   * Leaves the verified file in {@code partial}. The exception is the disk's, not the network's.
   */
  void into(Path partial) throws IOException {
    // A second round tells a damaged remnant or transfer from a source that is wrong.
    for (int round = 0; round < 2; round++) {
      if (round > 0) {
        progress.notice(file.path() + " does not match its checksum; downloading it again");
      }
      try (FileChannel out = FileChannel.open(partial, CREATE, WRITE)) {
        have = out.size();
        if (file.bytes() - have > Files.getFileStore(partial).getUsableSpace()) {
          throw new IOException("there is no room for " + described());
        }
        if (have < file.bytes()) {
          http.persist(file.path(), Http.ATTEMPTS, () -> have, () -> transfer(out));
        }
        out.force(false);
      } catch (UncheckedIOException e) {
        throw e.getCause();
      }
      if (file.isIn(partial)) {
        return;
      }
      Files.delete(partial);
    }
    throw new UnavailableException(
        "%s was downloaded twice, and neither copy has the checksum %s; it was not kept"
            .formatted(file.path(), file.checksum()));
  }

  private long transfer(FileChannel out) throws IOException {
    HttpURLConnection response = http.get(uri, file.path(), have);
    try {
      String range = requireNonNullElse(response.getHeaderField("Content-Range"), "");
      if (response.getResponseCode() == 200) {
        have = 0;
      } else if (!range.startsWith("bytes " + have + "-")) {
        have = 0;
        throw new IOException("it sent another part of the file than was asked for");
      }
      String work = (have > 0 ? "Resuming " : "Downloading ") + described();
      InputStream in = response.getInputStream();
      byte[] buffer = new byte[BUFFER_BYTES];
      int shown = -1;
      while (have < file.bytes()) {
        int count = in.read(buffer, 0, (int) Math.min(buffer.length, file.bytes() - have));
        if (count < 0) {
          throw new IOException("it ended after %s of %s bytes".formatted(have, file.bytes()));
        }
        append(out, ByteBuffer.wrap(buffer, 0, count));
        int percent = (int) (100 * have / file.bytes());
        if (percent != shown) {
          shown = percent;
          progress.step(work, percent, 100);
        }
      }
      return have;
    } finally {
      response.disconnect();
    }
  }

  private void append(FileChannel out, ByteBuffer bytes) {
    if (Thread.currentThread().isInterrupted()) {
      throw new LatheException("the download was interrupted");
    }
    try {
      while (bytes.hasRemaining()) {
        have += out.write(bytes, have);
      }
    } catch (IOException e) {
      // Trying again does not mend a full disk.
      throw new UncheckedIOException(e);
    }
  }

  private String described() {
    return file.path().replaceFirst(".*/", "") + " (" + Numbers.mebibytes(file.bytes()) + " MiB)";
  }
}
