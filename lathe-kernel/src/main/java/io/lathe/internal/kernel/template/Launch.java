package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.View;
import java.util.List;

/** One kernel or library call, not yet bound to addresses. */
public interface Launch {
  /** Returns all the memory that it reads or writes, in the order in which it takes addresses. */
  List<View> operands();
}
