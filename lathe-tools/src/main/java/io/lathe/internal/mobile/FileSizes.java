package io.lathe.internal.mobile;

import com.google.common.io.CountingOutputStream;
import io.lathe.error.LatheException;
import io.lathe.internal.util.AtomicFiles.Contents;
import java.io.IOException;
import java.io.OutputStream;
import java.util.zip.DeflaterOutputStream;

/** How many bytes something takes, without storing it. */
final class FileSizes {
  private FileSizes() {}

  static long plain(Contents contents) {
    CountingOutputStream counter = new CountingOutputStream(OutputStream.nullOutputStream());
    try {
      contents.writeTo(counter);
    } catch (IOException e) {
      throw new LatheException("cannot measure a file: " + e, e);
    }
    return counter.getCount();
  }

  /** Returns the size in a zip file, such as an app's package. Only there do zeros take less. */
  static long zipped(Contents contents) {
    return plain(
        out -> {
          try (OutputStream deflating = new DeflaterOutputStream(out)) {
            contents.writeTo(deflating);
          }
        });
  }
}
