package io.lathe.internal.onnx;

import io.lathe.error.BadInputException;

/** The limits and conventions that the reader and the writer share. */
final class OnnxFormat {

  static final int MIN_IR = 3;

  /** Before this version every initializer had to be listed as an input, yet was constant. */
  static final int FIRST_IR_WITH_OVERRIDES = 4;

  /** Protobuf's limit for one message, less the few bytes by which a Java array falls short. */
  static final long MAX_FILE_BYTES = Integer.MAX_VALUE - 8;

  /** Protobuf parsers stop at 100 levels of messages, and a subgraph takes three. */
  static final int MAX_NESTING = 30;

  /**
   * The attribute under which a node keeps the function overload that it calls, so that two calls
   * differ where their overloads do. No valid attribute has this name.
   */
  static final String OVERLOAD = "@overload";

  private OnnxFormat() {}

  /** Returns the empty string for both spellings of the standard domain. */
  static String domain(String name) {
    return name.equals("ai.onnx") ? "" : name;
  }

  static BadInputException tooDeep() {
    return new BadInputException("subgraphs are nested deeper than the limit of " + MAX_NESTING);
  }
}
