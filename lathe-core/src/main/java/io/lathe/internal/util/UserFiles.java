package io.lathe.internal.util;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.ErrorReportConfiguration;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteConstraints;
import com.fasterxml.jackson.core.io.ContentReference;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.core.json.ByteSourceJsonBootstrapper;
import com.fasterxml.jackson.core.util.BufferRecycler;
import io.lathe.error.BadInputException;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;

/** Files that a user named: every failure to read or write one says which file and why. */
public final class UserFiles {
  private UserFiles() {}

  /** Reads a file, throwing {@link BadInputException} with the bare cause if it is at fault. */
  @FunctionalInterface
  public interface Parser<T> {
    T parse() throws IOException;
  }

  /** Runs {@code parser} if {@code file} is a regular file that is not empty. */
  public static <T> T read(Path file, Parser<T> parser) {
    try {
      BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
      if (!attributes.isRegularFile()) {
        throw new BadInputException(
            attributes.isDirectory() ? "it is a folder, not a file" : "it is not a regular file");
      }
      if (attributes.size() == 0) {
        throw new BadInputException("the file is empty");
      }
      return parser.parse();
    } catch (IOException e) {
      throw new BadInputException("cannot read " + file + ": " + reason(e), e);
    } catch (BadInputException e) {
      throw new BadInputException("cannot read " + file + ": " + e.getMessage(), e);
    }
  }

  /** Reads UTF-8, UTF-16 or UTF-32, as Jackson tells them apart. Other bytes become U+FFFD. */
  public static BufferedReader reader(InputStream bytes) throws IOException {
    IOContext context =
        new IOContext(
            StreamReadConstraints.defaults(),
            StreamWriteConstraints.defaults(),
            ErrorReportConfiguration.defaults(),
            new BufferRecycler(),
            ContentReference.unknown(),
            false);
    ByteSourceJsonBootstrapper source = new ByteSourceJsonBootstrapper(context, bytes);
    source.detectEncoding();
    return new BufferedReader(source.constructReader());
  }

  /** Decodes as {@link #reader} does. */
  public static String text(byte[] bytes) throws IOException {
    return reader(new ByteArrayInputStream(bytes)).readAllAsString();
  }

  /** Returns the text of a file that need not be there, such as one of /proc, or else none. */
  public static String textIfAny(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException _) {
      return "";
    }
  }

  public static BadInputException cannotWrite(Path path, IOException failure) {
    return new BadInputException("cannot write " + path + ": " + reason(failure), failure);
  }

  /** Puts a failure in words; the JDK's own message is often the path alone. */
  public static String reason(IOException failure) {
    return switch (failure) {
      case NoSuchFileException _ -> "no such file";
      case AccessDeniedException _ -> "permission denied";
      case FileAlreadyExistsException e -> e.getFile() + " is in the way";
      case FileSystemException e -> Objects.requireNonNullElse(e.getReason(), e.toString());
      default -> Objects.requireNonNullElse(failure.getMessage(), failure.toString());
    };
  }
}
