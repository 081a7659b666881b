package io.lathe.internal.worker;

/** Where every worker can map a weight from, so that all share one copy of it. */
sealed interface Address {
  /** An initializer in the external data of the user's own model. */
  record InModel(String file, String name) implements Address {}

  record InFile(String file, long offset, long bytes) implements Address {}
}
