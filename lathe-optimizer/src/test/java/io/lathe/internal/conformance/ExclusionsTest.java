package io.lathe.internal.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.ModelProto;
import io.lathe.internal.conformance.CaseResult.Kind;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ExclusionsTest {
  private static CaseResult verdict(String name, Kind kind) {
    return new CaseResult(
        new NodeCase(name, ModelProto.getDefaultInstance(), Map.of(), Map.of()), kind, "");
  }

  @Test
  void unlistedFailuresAndStaleEntriesAreBothFound() {
    Exclusions list = Exclusions.parse("# note\nORT_FAILS: no kernel\n  a_* gone\n  b\n");
    List<CaseResult> verdicts =
        List.of(
            verdict("a_1", Kind.ORT_FAILS),
            verdict("a_2", Kind.NATIVE),
            verdict("b", Kind.FAILED),
            verdict("c", Kind.FAILED),
            verdict("d", Kind.FALLBACK));
    assertThat(list.disagreements(verdicts))
        .containsExactly(
            "a_2 is stale as ORT_FAILS: NATIVE",
            "b is stale as ORT_FAILS: FAILED",
            "c is not listed: FAILED",
            "gone matches no case");
  }
}
