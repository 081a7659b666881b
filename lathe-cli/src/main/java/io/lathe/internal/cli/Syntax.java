package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.ShapeText;
import io.lathe.tensor.Shape;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** The values of options, as people type them. */
final class Syntax {
  /** The greedy name ends at the last equals sign, so it may hold any character. */
  private static final Pattern SHAPE = Pattern.compile("(?s)(.+)=\\[?([\\d xX,]*)]?");

  private static final Pattern DURATION = Pattern.compile("(\\d+(?:\\.\\d+)?) ?(ms|s|m|min|h|)");

  private Syntax() {}

  record NamedShape(String name, Shape shape) {}

  /** Reads {@code name=1x3x224x224}; commas do as well, and no sizes at all mean a scalar. */
  static NamedShape shape(String text) {
    Matcher matcher = SHAPE.matcher(text);
    String expected = "'" + text + "' is not a name and its sizes, as in input=1x3x224x224";
    if (!matcher.matches()) {
      throw new TypeConversionException(expected);
    }
    try {
      return new NamedShape(
          matcher.group(1),
          ShapeText.parse(matcher.group(2))
              .orElseThrow(() -> new TypeConversionException(expected)));
    } catch (BadInputException e) {
      throw new TypeConversionException(e.getMessage());
    }
  }

  /** Reads {@code 500ms}, {@code 30s}, {@code 1.5m} or {@code 2h}; a bare number is seconds. */
  static Duration duration(String text) {
    Matcher matcher = DURATION.matcher(text.toLowerCase(Locale.ROOT));
    if (!matcher.matches()) {
      throw new TypeConversionException("'" + text + "' is not a time such as 30s, 5m or 1h");
    }
    double nanos =
        switch (matcher.group(2)) {
          case "ms" -> 1e6;
          case "m", "min" -> 60e9;
          case "h" -> 3600e9;
          default -> 1e9;
        };
    // Half the range, so that a deadline on the nanosecond clock cannot overflow.
    return Duration.ofNanos(
        Math.min(Math.round(Double.parseDouble(matcher.group(1)) * nanos), Long.MAX_VALUE / 2));
  }
}
