package io.lathe.spark;

/** Says why a row's values cannot be fed to the model. */
final class BadRow extends Exception {
  BadRow(String reason) {
    // A table may have millions of these, and no one reads their stacks.
    super(reason, null, false, false);
  }
}
