package io.lathe.tensorboard;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.UUID;
import java.util.zip.CRC32C;

/** A file of TFRecords, each an {@code Event} of TensorBoard's {@code event.proto}. */
final class EventFile {
  private static final int WALL_TIME = 1;
  private static final int STEP = 2;
  private static final int FILE_VERSION = 3;
  private static final int GRAPH_DEF = 4;
  private static final int SUMMARY = 5;
  private static final int SUMMARY_VALUE = 1;

  private final Path path;

  /** Not a channel, which one interrupted caller would close for all. */
  private final RandomAccessFile file;

  private boolean closed;

  private EventFile(Path path) throws IOException {
    this.path = path;
    this.file = new RandomAccessFile(Files.createFile(path).toFile(), "rw");
  }

  static EventFile create(Path folder) {
    if (Files.exists(folder) && !Files.isDirectory(folder)) {
      throw new BadInputException("cannot write events into " + folder + ": it is not a folder");
    }
    // TensorBoard knows the files by "tfevents", and reads those of a folder in the order of names.
    Instant now = Instant.now();
    String name =
        "events.out.tfevents.%s.%s.%s"
            .formatted(now.getEpochSecond(), 1_000_000_000L + now.getNano(), UUID.randomUUID());
    try {
      Files.createDirectories(folder);
      EventFile events = new EventFile(folder.resolve(name));
      events.append(event(0).text(FILE_VERSION, "brain.Event:2"));
      return events;
    } catch (IOException e) {
      throw UserFiles.cannotWrite(folder, e);
    }
  }

  void addSummary(long step, Message value) {
    append(event(step).message(SUMMARY, new Message().message(SUMMARY_VALUE, value)));
  }

  void addGraph(Message graph) {
    append(event(0).message(GRAPH_DEF, graph));
  }

  private static Message event(long step) {
    return new Message().float64(WALL_TIME, System.currentTimeMillis() / 1e3).integer(STEP, step);
  }

  private synchronized void append(Message event) {
    if (closed) {
      throw new IllegalStateException("the writer is closed");
    }
    byte[] data = event.toBytes();
    ByteBuffer record = ByteBuffer.allocate(data.length + 16).order(ByteOrder.LITTLE_ENDIAN);
    record.putLong(data.length).putInt(maskedCrc(record.array(), Long.BYTES));
    record.put(data).putInt(maskedCrc(data, data.length));
    try {
      long end = file.getFilePointer();
      try {
        file.write(record.array());
      } catch (IOException e) {
        // Half a record, as on a full disk, would hide every later one from the reader.
        file.setLength(end);
        throw e;
      }
    } catch (IOException e) {
      throw UserFiles.cannotWrite(path, e);
    }
  }

  private static int maskedCrc(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return Integer.rotateRight((int) crc.getValue(), 15) + 0xa282ead8;
  }

  synchronized void close() {
    closed = true;
    try {
      file.close();
    } catch (IOException e) {
      throw UserFiles.cannotWrite(path, e);
    }
  }
}
