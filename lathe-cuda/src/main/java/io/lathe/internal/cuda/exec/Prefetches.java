package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.TemplateLaunch;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Says which weights each kernel asks into L2 for those after it. At a small batch memory idles
 * while a kernel runs, and the next would otherwise start by waiting for its weights.
 */
public final class Prefetches {
  /** Weights that all fit in this stay in L2 from call to call; more would not stay long enough. */
  private static final long CACHED_BYTES = 16 << 20;

  public static final Prefetches NONE = new Prefetches(List.of(), _ -> 0);

  record Range(long address, long bytes) {
    static final Range EMPTY = new Range(0, 0);
  }

  private final IdentityHashMap<Launch, Range> ranges = new IdentityHashMap<>();

  /** Plans for launches that run in this order, unless activations would crowd the weights out. */
  public Prefetches(List<Launch> launches, ToLongFunction<Buffer> addresses) {
    this(launches, addresses, Buffer::bytes);
  }

  Prefetches(
      List<Launch> launches, ToLongFunction<Buffer> addresses, ToLongFunction<Buffer> sizes) {
    Map<Boolean, Long> bytes =
        buffers(launches)
            .collect(Collectors.partitioningBy(Weights::holds, Collectors.summingLong(sizes)));
    long weights = bytes.getOrDefault(true, 0L);
    if (weights <= CACHED_BYTES || weights < bytes.getOrDefault(false, 0L)) {
      return;
    }
    int end = launches.size();
    for (int i = launches.size() - 1; i >= 0; i--) {
      if (launches.get(i) instanceof TemplateLaunch kernel && kernel.template().prefetches()) {
        ranges.put(kernel, longest(launches.subList(i + 1, end), addresses));
        end = i + 1;
      }
    }
  }

  Range of(Launch launch) {
    return ranges.getOrDefault(launch, Range.EMPTY);
  }

  public boolean isEmpty() {
    return ranges.isEmpty();
  }

  private static Stream<Buffer> buffers(List<Launch> launches) {
    return launches.stream().flatMap(each -> each.operands().stream()).map(View::buffer).distinct();
  }

  /** Weights are placed in the order of their use, so as a rule these lie side by side. */
  private static Range longest(List<Launch> launches, ToLongFunction<Buffer> addresses) {
    Range longest = Range.EMPTY;
    Range run = Range.EMPTY;
    for (Buffer weight :
        buffers(launches)
            .filter(Buffer.Weight.class::isInstance)
            .sorted(Comparator.comparingLong(addresses))
            .toList()) {
      long address = addresses.applyAsLong(weight);
      long start = address == run.address + run.bytes ? run.address : address;
      run = new Range(start, address + MemoryPlan.aligned(weight.bytes()) - start);
      longest = run.bytes > longest.bytes ? run : longest;
    }
    return new Range(longest.address, Math.min(longest.bytes, CACHED_BYTES));
  }
}
