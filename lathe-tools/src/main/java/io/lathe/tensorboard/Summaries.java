package io.lathe.tensorboard;

import io.lathe.error.BadInputException;
import java.util.function.LongToDoubleFunction;

/** The kinds of {@code Summary.Value} in TensorBoard's {@code summary.proto}. */
final class Summaries {
  private static final int TAG = 1;
  private static final int SIMPLE_VALUE = 2;
  private static final int IMAGE = 4;
  private static final int HISTOGRAM = 5;
  private static final int TENSOR = 8;
  private static final int METADATA = 9;
  private static final int DT_STRING = 7;
  private static final int BUCKETS = 64;

  private Summaries() {}

  static Message scalar(String tag, double value) {
    return tagged(tag).float32(SIMPLE_VALUE, (float) value);
  }

  static Message text(String tag, String markdown) {
    Message plugin = new Message().text(/* plugin_name */ 1, "text");
    Message tensor =
        new Message()
            .integer(/* dtype */ 1, DT_STRING)
            .message(/* tensor_shape, of a scalar */ 2, new Message())
            .text(/* string_val */ 8, markdown);
    return tagged(tag)
        .message(TENSOR, tensor)
        .message(METADATA, new Message().message(/* plugin_data */ 1, plugin));
  }

  static Message image(String tag, PngImage picture) {
    return tagged(tag)
        .message(
            IMAGE,
            new Message()
                .integer(1, picture.height())
                .integer(2, picture.width())
                .integer(/* colorspace */ 3, picture.channels())
                .bytes(/* encoded_image_string */ 4, picture.png()));
  }

  /** Buckets are of one width, since growing ones would put all of a steady latency in one. */
  static Message histogram(String tag, long count, LongToDoubleFunction values) {
    if (count == 0) {
      throw new BadInputException("the histogram '" + tag + "' has no values");
    }
    double min = Double.POSITIVE_INFINITY;
    double max = Double.NEGATIVE_INFINITY;
    double sum = 0;
    double squares = 0;
    for (long i = 0; i < count; i++) {
      double value = values.applyAsDouble(i);
      if (!Double.isFinite(value)) {
        throw new BadInputException(
            "value %s of the histogram '%s' is %s, which no bucket holds".formatted(i, tag, value));
      }
      min = Math.min(min, value);
      max = Math.max(max, value);
      sum += value;
      squares += value * value;
    }
    // Divided first, since the range of two finite numbers may not be finite.
    double width = max / BUCKETS - min / BUCKETS;
    double[] counts = new double[width > 0 ? BUCKETS : 1];
    for (long i = 0; i < count; i++) {
      double position = values.applyAsDouble(i) / width - min / width;
      counts[Math.clamp((long) position, 0, counts.length - 1)]++;
    }
    double[] limits = new double[counts.length];
    for (int i = 0; i < limits.length; i++) {
      limits[i] = i == limits.length - 1 ? max : Math.fma(i + 1, width, min);
    }
    return tagged(tag)
        .message(
            HISTOGRAM,
            new Message()
                .float64(1, min)
                .float64(2, max)
                .float64(3, (double) count)
                .float64(4, sum)
                .float64(5, squares)
                .float64(6, limits)
                .float64(7, counts));
  }

  private static Message tagged(String tag) {
    if (tag.isBlank()) {
      throw new BadInputException("a summary needs a tag that is not blank");
    }
    return new Message().text(TAG, tag);
  }
}
