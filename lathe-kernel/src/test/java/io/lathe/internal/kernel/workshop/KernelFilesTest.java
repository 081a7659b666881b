package io.lathe.internal.kernel.workshop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Softmax;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Device;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelFilesTest {
  private static final String TEXT = new Scaffold(Softmax.PATTERN, Device.CUDA).text();

  @TempDir Path folder;
  private final List<String> notices = new ArrayList<>();

  private Path write(String name, String text) throws IOException {
    Files.createDirectories(folder.resolve(name).getParent());
    return Files.writeString(folder.resolve(name), text);
  }

  private List<Path> find(Path... named) {
    return KernelFiles.find(List.of(named), notices::add);
  }

  @Test
  void aFolderGivesItsTemplatesOnceAndNoClutter() throws IOException {
    Path wide = Files.writeString(folder.resolve("a.cu"), TEXT, StandardCharsets.UTF_16);
    Path headless = write("b.cpp", "extern \"C\" void b(const Io io, int job) {}");
    for (String name :
        List.of("a.cu~", "a.cu.bak", "#a.cu#", ".#a.cu", "._a.cu", "notes.md", "old.cu/a.cu")) {
      write(name, TEXT);
    }
    write("main.cpp", "int main() {}");

    assertThat(find(folder, wide, folder.resolve("old.cu/../a.cu")))
        .containsExactly(wide, headless);
    assertThat(notices).singleElement().asString().contains("main.cpp is left out", "@matches");
  }

  @Test
  void aPathWithoutTemplatesIsAnError() throws IOException {
    Path notes = write("notes.md", TEXT);

    assertThatThrownBy(() -> find(folder)).hasMessageContaining("has no kernel template");
    assertThatThrownBy(() -> find(folder.resolve("absent")))
        .hasMessageContainingAll("absent", "no such file");
    assertThatThrownBy(() -> Kernels.read(Tuning.of(find(notes), Optional.empty(), "default")))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("notes.md is not a template");
  }

  @Test
  void theCachesKeyHasContentAndStrategyButNoPath() throws IOException {
    String key = key(write("one/k.cu", TEXT), "one.jsonl", "default");

    assertThat(key(write("two/k.cu", TEXT), "two.jsonl", "default")).isEqualTo(key);
    assertThat(key(write("two/k.cu", TEXT), "one.jsonl", "random")).isNotEqualTo(key);
    assertThat(key(write("one/k.cu", TEXT + " "), "one.jsonl", "default")).isNotEqualTo(key);
  }

  private String key(Path template, String records, String strategy) {
    return Kernels.read(
            Tuning.of(List.of(template), Optional.of(folder.resolve(records)), strategy))
        .toString();
  }
}
