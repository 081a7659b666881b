package io.lathe.internal.worker;

import java.util.List;

/** The byte in front of each value that an {@link MessageEncoder} writes. */
enum Tag {
  NULL,
  BOOLEAN,
  INT,
  LONG,
  FLOAT,
  DOUBLE,
  STRING,
  DURATION,
  PATH,
  OPTIONAL,
  OPTIONAL_INT,
  LIST,
  SET,
  MAP,
  ENUM,
  RECORD,
  OPAQUE,
  MODEL,
  TENSOR;

  private static final List<Tag> ALL = List.of(values());

  int code() {
    return ALL.indexOf(this);
  }

  static Tag of(int code) {
    return ALL.get(code);
  }
}
