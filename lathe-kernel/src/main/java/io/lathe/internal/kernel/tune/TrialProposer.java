package io.lathe.internal.kernel.tune;

import java.util.Optional;

/** Finds what is most worth trying in one family, on one task. */
interface TrialProposer {
  /** An open choice, and the part of the leader's time that trying it is expected to save. */
  record Offer(Choice choice, double gain) {}

  /** Takes in what has happened since the last wave. */
  void update();

  Optional<Offer> offer();

  /** Returns the open choice that is most worth a trial if the other families are left aside. */
  default Optional<Choice> favourite() {
    return offer().map(Offer::choice);
  }

  /** Hears that its offer will be tried. */
  void accept(Choice choice);
}
