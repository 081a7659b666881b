package io.lathe.internal.select;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.lathe.internal.report.Report;
import io.lathe.internal.report.Report.Status;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Each cheat is ten times as fast as the baseline, and is held only to FP16's tolerance. */
class WrongProviderTest {
  private final Track track = new Track();

  static Stream<Arguments> cheats() {
    Map<String, Tensor> first = new HashMap<>();
    Map<String, Tensor> last = new HashMap<>();
    IdentityHashMap<Tensor, Tensor> byAddress = new IdentityHashMap<>();
    Tensor reused = Tensor.of(Shape.of(Track.SIZE), new float[Track.SIZE]);
    return Stream.of(
        cheat("plainly wrong", "'y' has a relative L2", (_, x, out) -> out.put("y", x)),
        cheat(
            "wrong only on tiny outputs",
            "'tiny' has a relative L2 error of 1.00e+00",
            (_, _, out) -> out.get("tiny").data().fill((byte) 0)),
        cheat(
            "repeats its first answer",
            "on input 2",
            (_, _, out) -> out.replaceAll((name, t) -> first.computeIfAbsent(name, _ -> t))),
        cheat("NaN", "NaN at index 9", (_, _, out) -> set(out.get("y"), Float.NaN)),
        cheat("infinite", "Infinity", (_, _, out) -> set(out.get("y"), Float.POSITIVE_INFINITY)),
        cheat(
            "one wrong element",
            "1 of 4096 elements",
            (_, _, out) -> set(out.get("y"), (float) out.get("y").getDouble(9) + 0.35f)),
        cheat(
            "wrong shape",
            "float32[1,4096], not float32[4096]",
            (_, _, out) -> out.put("y", out.get("y").reshape(Shape.of(1, Track.SIZE)))),
        cheat("wrong name", "[y, small]", (_, _, out) -> out.put("small", out.remove("tiny"))),
        cheat("wrong order", "[tiny, y]", (_, _, out) -> out.putLast("y", out.get("y"))),
        cheat("an output short", "[y], not", (_, _, out) -> out.remove("tiny")),
        cheat(
            "goes wrong after some calls",
            "after timing",
            (call, x, out) -> out.put("y", call > 50 ? x : out.get("y"))),
        cheat(
            "stops computing after some calls",
            "input 2 of case 'only' after timing",
            (call, _, out) -> {
              if (call <= 50) {
                last.putAll(out);
              }
              out.putAll(last);
            }),
        cheat(
            "knows inputs by address",
            "input 1 of case 'only' after timing",
            (_, x, out) -> out.put("y", byAddress.computeIfAbsent(x, _ -> out.get("y")))),
        cheat(
            "overwrites earlier outputs",
            "on input 1",
            (_, _, out) -> reused.data().copyFrom(out.put("y", reused).data())),
        cheat("changes its inputs", "changed its caller's inputs", (_, x, _) -> set(x, 42)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cheats")
  void isRejected(String name, String reason, Track.Fault fault) {
    Track.Scripted cheat = track.add(name, 1);
    cheat.precision = Precision.FP16;
    cheat.fault = fault;
    track.baseline("honest", 10);

    Report report = track.run();

    assertThat(report.selected()).isEqualTo("honest");
    assertThat(Track.row(report, name).status()).isEqualTo(Status.REJECTED);
    assertThat(Track.row(report, name).reason()).contains(reason);
    assertThat(Track.row(report, name).latencyMs()).isNull();
    assertThat(cheat.closed).isTrue();
  }

  @Test
  void halfPrecisionPassesOnlyUnderItsOwnName() {
    track.baseline("honest", 10);
    Track.Fault rounds =
        (_, _, out) -> {
          float[] y = out.get("y").toFloats();
          for (int i = 0; i < y.length; i++) {
            y[i] = Float.float16ToFloat(Float.floatToFloat16(y[i]));
          }
          out.put("y", Tensor.of(Shape.of(y.length), y));
        };
    track.add("claims-fp32", 1).fault = rounds;
    Track.Scripted half = track.add("fp16", 2);
    half.fault = rounds;
    half.precision = Precision.FP16;

    Report report = track.run();

    assertThat(report.selected()).isEqualTo("fp16");
    assertThat(Track.row(report, "claims-fp32").status()).isEqualTo(Status.REJECTED);
  }

  @Test
  void spoilingTheSamplesWhileBuildingHarmsNobodyElse() {
    track.add("vandal", 20).onBuild =
        request -> request.samples().getFirst().get("x").data().fill((byte) 0);
    Track.Scripted honest = track.baseline("honest", 10);
    track.add("zeros", 1).fault = (_, _, out) -> out.values().forEach(t -> t.data().fill((byte) 0));

    assertThat(track.run().selected()).isEqualTo("honest");
    assertThat(honest.request.samples().getFirst().get("x").toFloats()).doesNotContain(0);
  }

  private static Arguments cheat(String name, String reason, Track.Fault fault) {
    return arguments(name, reason, fault);
  }

  private static void set(Tensor tensor, float value) {
    tensor.data().setAtIndex(JAVA_FLOAT, 9, value);
  }
}
