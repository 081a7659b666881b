package io.lathe.tensorboard;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.lathe.error.BadInputException;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Set;
import java.util.zip.CRC32;
import java.util.zip.DeflaterOutputStream;

/** A PNG file. It is encoded here because a server's Java runtime often lacks ImageIO. */
final class Picture {
  /** The signature, and the length and name of the header that must follow it. */
  private static final byte[] START = HexFormat.of().parseHex("89504e470d0a1a0a0000000d49484452");

  private static final int SIGNATURE_BYTES = 8;
  private static final int HEADER_BYTES = 13;
  private static final int COLOUR_TYPE_AT = START.length + 9;

  /** PNG's colour type, by the number of channels. */
  private static final byte[] COLOUR_TYPES = {-1, 0, 4, 2, 6};

  private static final Set<String> FORMATS = Set.of("CHW", "HWC", "HW");

  private final byte[] png;

  private Picture(byte[] png) {
    this.png = png;
  }

  static Picture ofPng(byte[] png) {
    if (png.length < START.length + HEADER_BYTES
        || !Arrays.equals(png, 0, START.length, START, 0, START.length)) {
      throw new BadInputException("the image is not a PNG file");
    }
    return new Picture(png);
  }

  static Picture of(Tensor image, String format) {
    check(image, format);
    int height = size(image, format, 'H');
    int width = size(image, format, 'W');
    int channels = size(image, format, 'C');
    double scale = image.dataType() == DataType.UINT8 ? 1 : 255;
    boolean planar = format.startsWith("C");
    ByteArrayOutputStream pixels = new ByteArrayOutputStream();
    try (OutputStream out = new DeflaterOutputStream(pixels)) {
      // A row's first byte names its filter: none.
      byte[] row = new byte[1 + width * channels];
      for (long y = 0; y < height; y++) {
        for (int i = 0; i < width * channels; i++) {
          long index =
              planar
                  ? ((long) (i % channels) * height + y) * width + i / channels
                  : y * width * channels + i;
          row[1 + i] = (byte) Math.clamp(Math.round(image.getDouble(index) * scale), 0, 255);
        }
        out.write(row);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).putInt(width).putInt(height);
    header.put((byte) Byte.SIZE).put(COLOUR_TYPES[channels]);
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    file.write(START, 0, SIGNATURE_BYTES);
    file.writeBytes(chunk("IHDR", header.array()));
    file.writeBytes(chunk("IDAT", pixels.toByteArray()));
    file.writeBytes(chunk("IEND", new byte[0]));
    return new Picture(file.toByteArray());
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
        || size(image, format, 'C') >= COLOUR_TYPES.length) {
      throw new BadInputException(
          "%s is not an image in the format %s, with one to four channels"
              .formatted(image, format));
    }
  }

  private static int size(Tensor image, String format, char axis) {
    int index = format.indexOf(axis);
    return index < 0 ? 1 : (int) image.shape().dim(index);
  }

  private static byte[] chunk(String name, byte[] data) {
    ByteBuffer chunk = ByteBuffer.allocate(data.length + 12).putInt(data.length);
    chunk.put(name.getBytes(US_ASCII)).put(data);
    CRC32 crc = new CRC32();
    crc.update(chunk.array(), Integer.BYTES, Integer.BYTES + data.length);
    return chunk.putInt((int) crc.getValue()).array();
  }

  byte[] png() {
    return png;
  }

  int width() {
    return ByteBuffer.wrap(png).getInt(START.length);
  }

  int height() {
    return ByteBuffer.wrap(png).getInt(START.length + Integer.BYTES);
  }

  int channels() {
    for (int channels = 1; channels < COLOUR_TYPES.length; channels++) {
      if (COLOUR_TYPES[channels] == png[COLOUR_TYPE_AT]) {
        return channels;
      }
    }
    // A palette's entries are RGB.
    return 3;
  }
}
