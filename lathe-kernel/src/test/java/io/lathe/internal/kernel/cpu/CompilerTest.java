package io.lathe.internal.kernel.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.kernel.Net;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("gxx")
class CompilerTest {
  @TempDir Path folder;

  private static Unit unit(String body) {
    Net n = new Net(1);
    return CpuFixtures.graft(
            n.build("neg", n.op("Neg", n.input(8))), CpuFixtures.elementwise("1", body))
        .units()
        .getFirst();
  }

  private long compilations() throws IOException {
    return Files.readAllLines(folder.resolve("calls")).stream()
        .filter(line -> line.contains("-shared"))
        .count();
  }

  @Test
  void compilesAgainOnlyForNewContentOrADamagedCache() throws IOException {
    Path script =
        Files.writeString(
            folder.resolve("counting.sh"),
            "echo \"$@\" >> '%s'\nexec %s \"$@\"\n"
                .formatted(
                    folder.resolve("calls"), String.join(" ", CpuFixtures.compiler().command())));
    Path cache = folder.resolve("cache");
    Compiler compiler =
        Compiler.find(Map.of("CXX", "sh " + script, "LATHE_KERNEL_CACHE", cache.toString()));
    byte[] first = compiler.compile(unit("io.store(1, row, i);"));
    assertThat(compiler.compile(unit("io.store(1, row, i);"))).isEqualTo(first);
    assertThat(compilations()).isEqualTo(1);
    try (Stream<Path> files = Files.list(cache)) {
      Files.write(files.findFirst().orElseThrow(), Arrays.copyOf(first, 100));
    }
    assertThat(compiler.compile(unit("io.store(1, row, i);"))).hasSameSizeAs(first);
    assertThat(compiler.compile(unit("io.store(2, row, i);"))).isNotEqualTo(first);
    assertThat(compilations()).isEqualTo(3);
  }

  @Test
  void blamesTheUsersOwnLine() {
    Compiler compiler = CpuFixtures.compiler();
    assertThatThrownBy(() -> compiler.compile(unit("io.store(missing, row, i);")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("mine.cpp:5:14: error", "io.store(missing, row, i);");
  }

  @Test
  void stopsACompilerThatHangs() {
    Compiler hanging =
        new Compiler(
            List.of("sh", "-c", "sleep 600"), "", Optional.empty(), Duration.ofMillis(100));
    assertThatThrownBy(() -> hanging.compile(unit("")))
        .hasMessageContaining("the compiler was stopped");
  }

  @Test
  void namesTheRemedyWhereThereIsNone() {
    assertThatThrownBy(CpuFixtures::none)
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("CXX is 'no-such-compiler'");
  }
}
