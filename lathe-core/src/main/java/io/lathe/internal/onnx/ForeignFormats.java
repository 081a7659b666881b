package io.lathe.internal.onnx;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Recognises the files that get mistaken for ONNX models, by their first bytes. */
final class ForeignFormats {
  private static final int HEAD_BYTES = 256;
  private static final String EXPORT = ", not ONNX: export the model with torch.onnx.export";

  private record Format(Pattern head, String verdict) {
    Format(String head, String verdict) {
      this(Pattern.compile(head, Pattern.DOTALL), verdict);
    }
  }

  private static final Format LFS_POINTER =
      new Format(
          "version https://git-lfs",
          "it is a Git LFS pointer, not the file itself: fetch that with 'git lfs pull'");

  private static final List<Format> FORMATS =
      List.of(
          LFS_POINTER,
          new Format("PK\\x03\\x04.*\\.pkl", "it is a PyTorch checkpoint" + EXPORT),
          new Format("PK\\x03\\x04.*\\.npy|\\x93NUMPY", "it is a NumPy file, not an ONNX model"),
          new Format("PK\\x03\\x04", "it is a zip archive, not an ONNX model"),
          new Format("\\x80[\\x02-\\x05]", "it is a pickle, such as a PyTorch checkpoint" + EXPORT),
          new Format(".{4}\\x00{4}\\{\\s*\"", "it is a safetensors file of weights" + EXPORT),
          new Format("GGUF", "it is a GGUF file, not an ONNX model"),
          new Format("\\x89HDF", "it is an HDF5 file, such as Keras saves, not an ONNX model"),
          new Format(".{4}TFL3", "it is a TensorFlow Lite model, not an ONNX model"),
          new Format(".{4}ORTM", "it is in ONNX Runtime's .ort format: give the .onnx file"),
          new Format("\\x1f\\x8b", "it is compressed with gzip: unpack it first"),
          new Format("(?i)\\s*<(!doctype|html)", "it is a web page, not an ONNX model"),
          new Format("[\\s\\p{Print}]+\\z", "it is a text file, not a binary ONNX model"));

  private ForeignFormats() {}

  /** Says what a file that did not parse is instead, with the remedy. */
  static Optional<String> identify(MemorySegment file) {
    return FORMATS.stream().filter(format -> is(format, file)).map(Format::verdict).findFirst();
  }

  static Optional<String> identifyLfsPointer(MemorySegment file) {
    return is(LFS_POINTER, file) ? Optional.of(LFS_POINTER.verdict()) : Optional.empty();
  }

  private static boolean is(Format format, MemorySegment file) {
    byte[] head = file.asSlice(0, Math.min(HEAD_BYTES, file.byteSize())).toArray(JAVA_BYTE);
    return format.head().matcher(new String(head, ISO_8859_1)).lookingAt();
  }
}
