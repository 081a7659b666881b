package io.lathe.internal.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Replays the fuzz targets' corpus, without Jazzer. */
class FuzzTest {
  private static final int MUTANTS = 500;

  @TempDir Path folder;

  @ParameterizedTest
  @EnumSource(FuzzTarget.class)
  void seedsAreValid(FuzzTarget target) throws IOException {
    for (byte[] seed : Seeds.of(target, folder)) {
      assertThatCode(() -> target.read(seed, folder)).doesNotThrowAnyException();
    }
  }

  @ParameterizedTest
  @EnumSource(FuzzTarget.class)
  void changedSeedsAreReadOrRefused(FuzzTarget target) throws IOException {
    Random random = new Random(1);
    List<byte[]> seeds = Seeds.of(target, folder);
    Set<Boolean> outcomes = new HashSet<>();
    for (int i = 0; i < MUTANTS; i++) {
      byte[] input =
          target == FuzzTarget.GRAPH ? new byte[256] : seeds.get(i % seeds.size()).clone();
      for (int changes = target == FuzzTarget.GRAPH ? 1000 : 1 + random.nextInt(3);
          changes > 0;
          changes--) {
        input[random.nextInt(input.length)] = (byte) random.nextInt();
      }
      outcomes.add(target.accepts(input, folder));
    }
    assertThat(outcomes).containsExactlyInAnyOrder(true, false);
  }

  @ParameterizedTest(name = "{0}: {1}")
  @CsvFileSource(resources = "findings.csv")
  void pastFindingsStayFixed(FuzzTarget target, String fault, String base64) {
    assertThatCode(() -> target.accepts(Base64.getDecoder().decode(base64), folder))
        .as(fault)
        .doesNotThrowAnyException();
  }
}
