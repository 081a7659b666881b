package io.lathe.env;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MachineProbeTest {
  @ParameterizedTest
  @CsvSource({
    "/u/ann/venv/lib:/u/ann, ~/venv/lib:~",
    "found in /u/ann. Run pip, found in ~. Run pip",
    "/u/anna/lib, /u/anna/lib",
    "/scratch/ann/lib:/tmp/lathe-ann, /scratch/USER/lib:/tmp/lathe-USER",
    "/home/bob/cuda:/Users/eve, /home/USER/cuda:/Users/USER",
    "/opt/planner/libcudnn.so.9 cannot load, /opt/planner/libcudnn.so.9 cannot load",
    "GPU-5ebe9f43-ac33-420d, GPU-...",
    "https://me:word@example.org/a.jar, https://...@example.org/a.jar"
  })
  void pathsDoNotNameTheUser(String text, String expected) {
    assertThat(new Redaction(List.of("/u/ann/", "/", ""), "ann").of(text)).isEqualTo(expected);
  }

  @Test
  void onlySwitchesAndSizesAreShownOfTheJvmsOptions() {
    assertThat(
            Host.options(
                List.of(
                    "-Xmx4g",
                    "-Ddb.password=1234",
                    "-javaagent:a.jar=key",
                    "-XX:OnError=mail me",
                    "-XX:+UseZGC")))
        .isEqualTo("-Xmx4g -XX:+UseZGC (3 not shown)");
  }

  @Test
  void onlyListedVariablesAreShown() {
    Map<String, String> environment =
        Map.of(
            "HOME", "/u/ann",
            "CUDA_HOME", "/u/ann/cuda",
            "CUDA_VISIBLE_DEVICES", "",
            "LATHE_JAVA_OPTS", "-Dkey=1",
            "HF_TOKEN", "made-up");
    assertThat(new MachineProbe(environment).variables())
        .isEqualTo(Map.of("CUDA_HOME", "~/cuda", "CUDA_VISIBLE_DEVICES", "(empty)"));
  }

  @Test
  void vectorExtensionsArePickedFromEitherKindOfFlags() {
    assertThat(Host.vectorExtensions("fpu fma avx512_vnni amx_bf16 avx2 smep"))
        .isEqualTo("amx_bf16 avx2 avx512_vnni fma");
    assertThat(Host.vectorExtensions("fp asimd aes asimddp sve2")).isEqualTo("asimd asimddp sve2");
  }
}
