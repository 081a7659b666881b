package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.Quantities;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.TypeConversionException;

/** The values of options, as people type them. */
final class Syntax {
  /** The greedy name ends at the last equals sign, so it may hold any character. */
  private static final Pattern SHAPE = Pattern.compile("(?s)(.+)=\\[?([\\d xX,.:]*)]?");

  private Syntax() {}

  record NamedShape(String name, ShapeRange range) {
    /** Returns the one shape, for a command that takes no ranges. */
    Shape shape() {
      if (!range.isExact()) {
        throw new BadInputException(
            "this command takes one shape for '%s', not the range %s".formatted(name, range));
      }
      return range.min();
    }
  }

  /**
   * Reads {@code name=1x3x224x224} or {@code name=1..32x8..512}; commas do as well, and no sizes at
   * all mean a scalar.
   */
  static NamedShape shape(String text) {
    Matcher matcher = SHAPE.matcher(text);
    String expected =
        "'"
            + text
            + "' is not a name and its sizes, as in input=1x3x224x224 or input_ids=1..32x8..512";
    if (!matcher.matches()) {
      throw new TypeConversionException(expected);
    }
    try {
      return new NamedShape(
          matcher.group(1),
          ShapeRange.read(matcher.group(2))
              .orElseThrow(() -> new TypeConversionException(expected)));
    } catch (BadInputException e) {
      throw new TypeConversionException(e.getMessage());
    }
  }

  /** Reads {@code 500ms}, {@code 30s}, {@code 1.5m} or {@code 2h}; a bare number is seconds. */
  static Duration duration(String text) {
    try {
      return Quantities.time(text.matches("[\\d.]+") ? text + "s" : text);
    } catch (BadInputException _) {
      throw new TypeConversionException("'" + text + "' is not a time such as 30s, 5m or 1h");
    }
  }
}
