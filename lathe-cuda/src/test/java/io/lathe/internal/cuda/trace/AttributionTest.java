package io.lathe.internal.cuda.trace;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.driver.Cupti;
import io.lathe.internal.cuda.driver.CuptiActivity;
import io.lathe.internal.cuda.driver.CuptiActivity.Kind;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.trace.Timeline.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class AttributionTest {
  private final Attribution attribution =
      new Attribution(List.of(List.of("memset", "gemm"), List.of(), List.of("relu")));
  private final List<CuptiActivity> call =
      new ArrayList<>(
          List.of(
              new CuptiActivity(Kind.UPLOAD, "memcpy", 2000, 3000),
              new CuptiActivity(Kind.WORK, "memset", 4000, 5000),
              new CuptiActivity(Kind.WORK, "gemm", 6000, 9000),
              new CuptiActivity(Kind.WORK, "relu", 7000, 10_000),
              new CuptiActivity(Kind.DOWNLOAD, "memcpy", 11_000, 12_000)));

  private Optional<Timeline.Call> divided() {
    return attribution.of(new Cupti.Window(1000, 14_000, call));
  }

  @Test
  void aKernelThatStartsEarlyHasOnlyTheTimeAfterTheOneBefore() {
    assertThat(divided())
        .contains(
            new Timeline.Call(
                13,
                List.of(
                    new Span(0, "memcpy", 1, 1),
                    new Span(1, "memset", 3, 1),
                    new Span(1, "gemm", 5, 3),
                    new Span(3, "relu", 8, 1),
                    new Span(4, "memcpy", 10, 1))));
  }

  @Test
  void aCallWithOtherKernelsOrWithoutTimesIsDropped() {
    call.set(2, new CuptiActivity(Kind.WORK, "another thread's", 6000, 9000));
    assertThat(divided()).isEmpty();
    call.set(2, new CuptiActivity(Kind.WORK, "gemm", 0, 0));
    assertThat(divided()).isEmpty();
  }

  @Test
  void partsFollowEachOther() {
    Timeline joined = Parts.joined(List.of(Parts.onCpu(List.of(), 5), Parts.onCpu(List.of(), 7)));
    assertThat(joined.calls().getFirst().micros()).isEqualTo(12);
    assertThat(joined.calls().getFirst().spans().getLast())
        .isEqualTo(new Span(1, "ONNX Runtime on the CPU", 5, 7));
  }
}
