package io.lathe.internal.report;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.util.Sha256;
import io.lathe.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EnvironmentTest {
  @Test
  void itNamesTheMachineItsLibrariesAndTheModelButNotItsOwner(@TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("model.onnx");
    DemoModel.create().write(file);
    String json =
        Scenario.STORED.edited(
            tree ->
                tree.withObject("/candidates/2/configuration")
                    .put("gpu", "NVIDIA H100")
                    .put("cudnn", "9.1")
                    .put("engine cache", "/home/ada/.cache"));
    Map<String, String> facts =
        Environment.current(Model.read(file), Scenario.parse(json, Report.class).candidates());
    assertThat(facts)
        .containsKeys("time", "lathe", "java", "jvm", "os", "processors")
        .containsEntry("gpu", "NVIDIA H100")
        .containsEntry("cudnn", "9.1")
        .containsEntry("onnxruntime", "1.29.0")
        .containsEntry("model_sha256", Sha256.of(Files.readAllBytes(file)));
    assertThat(facts.toString())
        .doesNotContain("/home/ada", folder.toString(), System.getProperty("java.home"));
    assertThat(facts.values()).doesNotContain(System.getProperty("user.name"));
  }

  @Test
  void digestsAreThoseOfTheStandard() {
    assertThat(Sha256.of(new byte[] {'a', 'b', 'c'}))
        .isEqualTo("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  }
}
