package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** The distinct sizes that a program's launches need, so that a call works each out once. */
final class SizeTable {
  private final Map<Size, Integer> positions = new HashMap<>();
  private final List<Size> sizes = new ArrayList<>();
  private final List<Long> limits = new ArrayList<>();

  /** Returns the position of a size's value. */
  int add(Size size) {
    return positions.computeIfAbsent(
        size,
        _ -> {
          sizes.add(size);
          limits.add(Long.MAX_VALUE);
          return sizes.size() - 1;
        });
  }

  int[] addAll(List<Size> more) {
    return more.stream().mapToInt(this::add).toArray();
  }

  int position(Size added) {
    return Objects.requireNonNull(positions.get(added));
  }

  /** Refuses calls in which a size is further from zero than this. */
  void limit(Size size, long most) {
    int position = add(size);
    limits.set(position, Math.min(limits.get(position), most));
  }

  /** Returns all values in one call, unless one is past its limit. */
  Optional<long[]> at(Binding binding) {
    long[] values = new long[sizes.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = sizes.get(i).evaluate(binding);
      if (Math.abs(values[i]) > limits.get(i)) {
        return Optional.empty();
      }
    }
    return Optional.of(values);
  }
}
