package io.lathe.internal.cuda.driver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A library that gcc builds in the place of NVIDIA's, in a folder of its own. */
public record StandIn(Path file) {
  /** Builds stand_in.c, under no name that a search by the real back end could find. */
  public static StandIn build(Path parent, String... options)
      throws IOException, InterruptedException {
    return compile(Files.createTempDirectory(parent, "lib"), "stand_in.c", "stand_in.so", options);
  }

  private static StandIn compile(Path folder, String name, String output, String... options)
      throws IOException, InterruptedException {
    Path source = folder.resolve(name);
    try (InputStream text = StandIn.class.getResourceAsStream(name)) {
      Files.copy(text, source);
    }
    Path file = folder.resolve(output);
    List<String> command =
        new ArrayList<>(List.of("gcc", "-shared", "-fPIC", "-o", "" + file, "" + source, "-ldl"));
    command.addAll(List.of(options));
    Process gcc;
    try {
      gcc = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException e) {
      return abort("gcc is needed: " + e.getMessage());
    }
    String said = new String(gcc.getInputStream().readAllBytes(), UTF_8);
    assertThat(gcc.waitFor()).as(said).isZero();
    return new StandIn(file);
  }

  /** Builds cuDNN as it is shipped, as a core and a library that forwards to it, into a folder. */
  public static Path cudnnInParts(Path parent, String macro)
      throws IOException, InterruptedException {
    String core = "libcudnn_graph.so.9";
    Path folder = build(parent, macro, "-Wl,-soname," + core).install(core);
    compile(folder, "stand_in_cudnn.c", "libcudnn.so.9");
    return folder;
  }

  /** Returns a new folder with a copy under each name. */
  public Path install(String... names) throws IOException {
    Path folder = Files.createTempDirectory(file.getParent(), "installed");
    for (String name : names) {
      Files.copy(file, folder.resolve(name));
    }
    return folder;
  }

  NativeLibrary load() {
    return Discovery.onLoaderPath(file.toString()).orElseThrow();
  }

  public Gpu gpu() {
    return Gpu.open(load());
  }
}
