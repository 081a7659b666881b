package io.lathe.tensorboard;

import ar.com.hjg.pngj.ImageInfo;
import ar.com.hjg.pngj.ImageLineByte;
import ar.com.hjg.pngj.PngReader;
import ar.com.hjg.pngj.PngWriter;
import ar.com.hjg.pngj.PngjException;
import io.lathe.error.BadInputException;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.Set;

/** A PNG file. PNGJ reads and writes it, because a server's Java runtime often lacks ImageIO. */
final class PngImage {
  private static final int MAX_CHANNELS = 4;
  private static final Set<String> FORMATS = Set.of("CHW", "HWC", "HW");

  private final byte[] png;
  private final ImageInfo info;

  private PngImage(byte[] png, ImageInfo info) {
    this.png = png;
    this.info = info;
  }

  static PngImage ofPng(byte[] png) {
    try {
      return new PngImage(png, new PngReader(new ByteArrayInputStream(png)).imgInfo);
    } catch (PngjException e) {
      throw new BadInputException("the image is not a PNG file", e);
    }
  }

  static PngImage of(Tensor image, String format) {
    check(image, format);
    int height = size(image, format, 'H');
    int width = size(image, format, 'W');
    int channels = size(image, format, 'C');
    double scale = image.dataType() == DataType.UINT8 ? 1 : 255;
    boolean planar = format.startsWith("C");
    ImageInfo info =
        new ImageInfo(width, height, Byte.SIZE, channels % 2 == 0, channels < 3, false);
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    PngWriter writer = new PngWriter(file, info);
    byte[] row = new byte[width * channels];
    for (long y = 0; y < height; y++) {
      for (int i = 0; i < row.length; i++) {
        long index =
            planar
                ? ((long) (i % channels) * height + y) * width + i / channels
                : y * row.length + i;
        row[i] = (byte) Math.clamp(Math.round(image.getDouble(index) * scale), 0, 255);
      }
      writer.writeRow(new ImageLineByte(info, row));
    }
    writer.end();
    return new PngImage(file.toByteArray(), info);
  }

  private static void check(Tensor image, String format) {
    if (!FORMATS.contains(format)) {
      throw new BadInputException("an image's format is CHW, HWC or HW, not '" + format + "'");
    }
    if (image.dataType() != DataType.UINT8 && !image.dataType().isFloat()) {
      throw new BadInputException("an image is of uint8 or of floats, and this is " + image);
    }
    if (image.shape().rank() != format.length()
        || image.shape().size() == 0
        || image.shape().size() >= Integer.MAX_VALUE
        || size(image, format, 'C') > MAX_CHANNELS) {
      throw new BadInputException(
          "%s is not an image in the format %s, with one to four channels"
              .formatted(image, format));
    }
  }

  private static int size(Tensor image, String format, char axis) {
    int index = format.indexOf(axis);
    return index < 0 ? 1 : (int) image.shape().dim(index);
  }

  byte[] png() {
    return png;
  }

  int width() {
    return info.cols;
  }

  int height() {
    return info.rows;
  }

  int channels() {
    // A palette's entries are RGB.
    return info.indexed ? 3 : info.channels;
  }
}
