package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.View;
import java.util.List;

/** One kernel or library call, not yet bound to addresses. */
public interface Launch {
  /** Returns all the memory that it reads or writes, in the order in which it takes addresses. */
  List<View> operands();
}
