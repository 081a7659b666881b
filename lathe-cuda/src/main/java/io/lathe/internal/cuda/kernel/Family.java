package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Operation;
import java.util.List;
import java.util.function.Supplier;

/** A kernel template or a library: a source of variants. */
public interface Family {
  /** Returns the first word of its variants' ids. */
  String name();

  /** Returns its legal variants for an operation, the most promising first; none if it has none. */
  List<Variant> variants(Operation operation, Target target);

  default Variant variant(String configuration, Supplier<List<Launch>> launches) {
    return new Variant((name() + " " + configuration).strip(), launches);
  }
}
