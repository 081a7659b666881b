package io.lathe.internal.cuda.exec;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.StandIn;
import io.lathe.internal.kernel.lower.Target;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The stand-in driver takes the first byte of a module for the status of loading it. */
@Tag("gxx")
class MachineCodeTest {
  private static final Target TARGET = new Target(90, 132, 232448);
  private static final byte[] GOOD = "\0good".getBytes(UTF_8);
  private static final byte[] NO_ROOM = {2};
  private static final byte[] INVALID_IMAGE = {(byte) 200};

  private static Gpu gpu;

  private final List<String> compiled = new ArrayList<>();

  @BeforeAll
  static void start(@TempDir Path temp) throws Exception {
    gpu = StandIn.build(temp).gpu();
  }

  /** Loads a kernel, and returns the code that a plan would then save for it. */
  private byte[] load(byte[] stored, byte[] fresh) {
    MachineCode code =
        new MachineCode(
            TARGET,
            Map.of(new MachineCode(TARGET, Map.of()).key("source"), stored),
            source -> {
              compiled.add(source);
              return fresh;
            });
    try (Modules modules = new Modules(gpu, code)) {
      modules.load("kernel", "source", 0);
    }
    return code.get("source");
  }

  @Test
  void storedCodeThatLoadsIsNotCompiled() {
    assertThat(load(GOOD, INVALID_IMAGE)).isEqualTo(GOOD);
    assertThat(compiled).isEmpty();
  }

  @Test
  void storedCodeThatTheDriverRefusesIsCompiledAgainAndReplaced() {
    assertThat(load(INVALID_IMAGE, GOOD)).isEqualTo(GOOD);
    assertThat(compiled).containsExactly("source");
  }

  @Test
  void whatCompilingCannotMendIsAnError() {
    assertThatThrownBy(() -> load(NO_ROOM, GOOD)).hasMessageContaining("out of memory");
    assertThat(compiled).isEmpty();
    assertThatThrownBy(() -> load(INVALID_IMAGE, INVALID_IMAGE))
        .isInstanceOf(CudaException.class)
        .hasMessageContaining("cuModuleLoadData failed with error 200");
  }
}
