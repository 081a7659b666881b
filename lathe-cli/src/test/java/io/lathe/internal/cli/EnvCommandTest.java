package io.lathe.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.env.Machine;
import io.lathe.internal.util.Json;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EnvCommandTest {
  @Test
  void namesWhatWorksAndWhyTheRestDoesNot(@TempDir Path temp) throws Exception {
    String json =
        CommandResult.java(
                temp, "-Dservice.password=made-up-word", Main.class.getName(), "env", "--json")
            .succeeds()
            .out();
    assertThat(json).doesNotContain("made-up-word", '"' + System.getProperty("user.home") + "/");
    Machine machine = Json.parse(json.getBytes(StandardCharsets.UTF_8), Machine.class);
    assertThat(machine.system()).containsEntry("java", Runtime.version().toString());
    assertThat(machine.cuda())
        .extracting(Machine.Part::name)
        .contains("driver", "NVML", "NVRTC", "cuBLASLt", "cuDNN");
    assertThat(machine.toString())
        .containsPattern("ort-default +ok +cpu fp32, onnxruntime 1\\.\\d+")
        .containsPattern("cuda-tuned +unavailable")
        .contains("onnxruntime_gpu jar");
  }
}
