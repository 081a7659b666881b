package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.View;
import java.util.List;

/** One kernel or library call, not yet bound to addresses. */
public interface Launch {
  /** Returns all the memory that it reads or writes, in the order in which it takes addresses. */
  List<View> operands();

  /** Returns this launch at the sizes of one call. */
  default Launch at(Binding binding) {
    return this;
  }
}
