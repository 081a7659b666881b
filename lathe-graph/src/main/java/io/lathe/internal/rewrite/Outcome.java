package io.lathe.internal.rewrite;

/** What came of trying a rule at a node. */
public sealed interface Outcome {
  Outcome APPLIED = new Applied();
  Outcome NO_MATCH = new NoMatch();

  record Applied() implements Outcome {}

  record NoMatch() implements Outcome {}

  /** The pattern is there, but the rewrite would be wrong or wasteful. */
  record Declined(String reason) implements Outcome {}

  static Outcome declined(String reason) {
    return new Declined(reason);
  }
}
