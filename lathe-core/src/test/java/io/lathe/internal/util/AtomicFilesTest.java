package io.lathe.internal.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class AtomicFilesTest {
  @TempDir Path folder;

  @Test
  void aFailureLeavesTheOldFileAndNothingElse() {
    Path file = folder.resolve("new/x");
    AtomicFiles.writeString(file, "old");
    AtomicFiles.Contents failing =
        out -> {
          out.write(new byte[100_000]);
          throw new IOException("No space left on device");
        };
    assertThatThrownBy(() -> AtomicFiles.write(file, failing))
        .isInstanceOf(BadInputException.class)
        .hasMessage("cannot write " + file + ": No space left on device");
    assertThat(file).hasContent("old");
    assertThat(file.getParent().toFile().list()).containsExactly("x");
  }

  @Test
  void refusesAFolder() {
    assertThatThrownBy(() -> AtomicFiles.writeString(folder, "x")).hasMessageContaining("a folder");
  }

  @Test
  @DisabledOnOs(OS.WINDOWS)
  void keepsLinksAndPermissions() throws IOException {
    Path file = Files.writeString(folder.resolve("x"), "old");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
    Path link = Files.createSymbolicLink(folder.resolve("link"), file);
    AtomicFiles.writeString(link, "new");
    assertThat(link).isSymbolicLink();
    assertThat(file).hasContent("new");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-r-----");
  }

  @Test
  void replacesNoneOfASetIfOneFails(@TempDir Path set) throws IOException {
    Path first = Files.writeString(set.resolve("first"), "old");
    SequencedMap<String, AtomicFiles.Contents> files = new LinkedHashMap<>();
    files.put("first", out -> out.write('1'));
    files.put(
        "second",
        _ -> {
          throw new IOException("the disk is full");
        });
    assertThatThrownBy(() -> AtomicFiles.writeAll(set, files)).hasMessage("the disk is full");
    assertThat(first).hasContent("old");
    assertThat(set.toFile().list()).containsExactly("first");

    files.put("second", out -> out.write('2'));
    AtomicFiles.writeAll(set, files);
    assertThat(first).hasContent("1");
    assertThat(set.toFile().list()).containsExactlyInAnyOrder("first", "second");
  }
}
