package io.lathe.internal.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrefetchesTest {
  private static final int WIDTH = 2048;
  private static final long LAYER_BYTES = 2L * WIDTH * WIDTH + 4 * WIDTH;

  private final Map<Buffer, Long> addresses = new HashMap<>();
  private long end = 256;

  private List<Launch> products(int layers, int rows) {
    Net n = new Net(1);
    String x = n.linear(n.input(rows, 8), WIDTH);
    for (int i = 0; i < layers; i++) {
      x = n.linear(x, WIDTH);
    }
    List<Launch> launches =
        n.build("products", x).lower(Style.FUSED).steps().stream()
            .map(
                step ->
                    Families.IMPLICIT_GEMM.variants(step.operation(), new Target(90, 132, 232448)))
            .map(variants -> variants.getFirst().launches().get().getLast())
            .toList();
    for (View view : launches.stream().flatMap(launch -> launch.operands().stream()).toList()) {
      if (view.isConstant() && addresses.putIfAbsent(view.buffer(), end) == null) {
        end += MemoryPlan.aligned(view.buffer().bytes());
      }
    }
    return launches;
  }

  @Test
  void eachKernelAsksForJustTheNextOnesWeights() {
    List<Launch> launches = products(3, 16);
    Prefetches prefetches = new Prefetches(launches, addresses::get);

    assertThat(launches)
        .extracting(prefetches::of)
        .containsExactly(
            new Prefetches.Range(end - 3 * LAYER_BYTES, LAYER_BYTES),
            new Prefetches.Range(end - 2 * LAYER_BYTES, LAYER_BYTES),
            new Prefetches.Range(end - LAYER_BYTES, LAYER_BYTES),
            Prefetches.Range.EMPTY);
  }

  @ParameterizedTest
  @CsvSource({"1, 16", "2, 2048"})
  void noneDoesWhereWeightsStayInTheCacheOrActivationsCrowdThemOut(int layers, int rows) {
    assertThat(new Prefetches(products(layers, rows), addresses::get).isEmpty()).isTrue();
  }
}
