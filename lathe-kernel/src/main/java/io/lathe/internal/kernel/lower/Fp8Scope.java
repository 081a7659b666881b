package io.lathe.internal.kernel.lower;

import java.util.Optional;
import java.util.Set;

/**
 * Which products {@link Style#FP8} narrows, of those that the kernels can take.
 *
 * @param weights the names of their right operands; without these, any
 */
public record Fp8Scope(Optional<Set<String>> weights, long minRows) {
  /** With fewer rows, tensor cores are not what limits a product. */
  public static final Fp8Scope LARGE = new Fp8Scope(Optional.empty(), 1024);

  public Fp8Scope only(Set<String> names) {
    return new Fp8Scope(Optional.of(Set.copyOf(names)), minRows);
  }

  /** Returns the scope in which a small sample shows the error that a large call will have. */
  public Fp8Scope atAnySize() {
    return new Fp8Scope(weights, 1);
  }

  boolean covers(String weight, long rows) {
    return rows >= minRows && weights.map(names -> names.contains(weight)).orElse(true);
  }
}
