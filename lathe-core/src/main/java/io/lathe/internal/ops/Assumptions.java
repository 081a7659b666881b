package io.lathe.internal.ops;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import java.util.List;

/** What the rules of operators may take for granted about open sizes. */
interface Assumptions {
  /** Returns the size that an axis of a type stands for. */
  Size size(Dim dim);

  Dim dim(Size size);

  /** Returns the one form of the sizes that are assumed to equal this one. */
  Size simplify(Size size);

  /** Returns the size of a result's axis, given what a rule has computed for it. */
  Size axis(Size size);

  /** Returns the index of a condition that holds in every call, or -1 if none is known to. */
  int choose(List<Guard> alternatives);

  /** Notes a condition without which a node fails, and returns whether the rule may go on. */
  boolean admit(Guard guard);
}
