package io.lathe.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.testing.QuickDecisions;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;

/** What a command printed, and how it ended. */
record CommandResult(int status, String out, String err) {
  /** Runs {@code lathe} in this process, for a user who has no home to keep records in. */
  static CommandResult lathe(Object... args) {
    return latheIn(Map.of(), args);
  }

  static CommandResult latheIn(Map<String, String> environment, Object... args) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    Terminal terminal = new Terminal(new PrintWriter(out, true), new PrintWriter(err, true), false);
    int status =
        new Main(terminal, environment)
            .execute(Arrays.stream(args).map(String::valueOf).toArray(String[]::new));
    return new CommandResult(status, out.toString(), err.toString());
  }

  /** Runs a class or a source file in a new JVM that sees no GPU. */
  static CommandResult java(Path scratch, Object... args) throws IOException, InterruptedException {
    Path out = Files.createTempFile(scratch, "out", "");
    Path err = Files.createTempFile(scratch, "err", "");
    ProcessBuilder process =
        jvm(scratch, args).redirectOutput(out.toFile()).redirectError(err.toFile());
    return new CommandResult(
        process.start().waitFor(), Files.readString(out), Files.readString(err));
  }

  static ProcessBuilder jvm(Path scratch, Object... args) {
    Stream<String> launcher =
        Stream.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-D" + QuickDecisions.PROPERTY + "=" + Boolean.getBoolean(QuickDecisions.PROPERTY),
            "-cp",
            System.getProperty("java.class.path"));
    ProcessBuilder process =
        new ProcessBuilder(
            Stream.concat(launcher, Arrays.stream(args).map(String::valueOf)).toList());
    process.environment().put("CUDA_VISIBLE_DEVICES", "-1");
    process.environment().put("XDG_CACHE_HOME", scratch.toAbsolutePath().toString());
    process.environment().remove("LATHE_RECORDS");
    return process;
  }

  CommandResult succeeds() {
    assertThat(status).as(err).isZero();
    return this;
  }

  void fails(int expected, String... message) {
    assertThat(status).as(err).isEqualTo(expected);
    assertThat(out).isEmpty();
    assertThat(err).contains(message).doesNotContain("\tat ");
  }
}
