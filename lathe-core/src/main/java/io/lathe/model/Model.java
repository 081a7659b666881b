package io.lathe.model;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxReader;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.ops.OutputCounts;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.util.Internal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Optional;

/** An ONNX model. Immutable. */
public final class Model {
  private final OnnxModel onnx;
  private final Optional<FileVersion> source;

  private record FileVersion(Path file, long size, FileTime modified) {
    static Optional<FileVersion> of(Path file) {
      try {
        BasicFileAttributes now = Files.readAttributes(file, BasicFileAttributes.class);
        return Optional.of(
            new FileVersion(file.toAbsolutePath(), now.size(), now.lastModifiedTime()));
      } catch (IOException e) {
        return Optional.empty();
      }
    }
  }

  private Model(OnnxModel onnx, Optional<FileVersion> source) {
    this.onnx = onnx;
    this.source = source;
  }

  /**
   * Reads and checks an ONNX file. Its external data, if any, is mapped into memory, and must not
   * be changed in place while the model is in use.
   *
   * @throws BadInputException naming the file and its fault
   */
  public static Model read(Path file) {
    Optional<FileVersion> version = FileVersion.of(file);
    OnnxModel onnx = OnnxReader.read(file);
    try {
      OutputCounts.check(onnx.graph());
    } catch (BadInputException e) {
      throw new BadInputException("cannot read " + file + ": " + e.getMessage(), e);
    }
    return new Model(ShapeInference.infer(onnx), version);
  }

  /**
   * Returns a model that no file holds.
   *
   * @hidden
   */
  @Internal
  public static Model of(OnnxModel onnx) {
    return new Model(onnx, Optional.empty());
  }

  /**
   * Returns a model that another process has read from a file, which is as it was then.
   *
   * @hidden
   */
  @Internal
  public static Model of(OnnxModel onnx, Path source) {
    return new Model(onnx, FileVersion.of(source));
  }

  /**
   * Writes the model as ONNX, atomically. A model over 2 GiB gets a data file beside {@code file}.
   *
   * @throws BadInputException if the file cannot be written; what was there is then untouched
   */
  public void write(Path file) {
    OnnxWriter.write(onnx, file);
  }

  public Signature signature() {
    return Signature.of(onnx.graph());
  }

  /**
   * Returns the file that this model was read from, unless it has since changed or gone.
   *
   * @hidden
   */
  @Internal
  public Optional<Path> source() {
    return source.map(FileVersion::file).filter(file -> FileVersion.of(file).equals(source));
  }

  /**
   * Returns the graph and what surrounds it.
   *
   * @hidden
   */
  @Internal
  public OnnxModel onnx() {
    return onnx;
  }
}
