package io.lathe.internal.kernel.workshop;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the templates in the files and folders that a user names. */
public final class KernelFiles {
  /** Either shows that a source is meant as a template, however faulty it is. */
  private static final Pattern INTENT = Pattern.compile("@(matches|knob|grid)\\b|\\bIo\\b");

  private KernelFiles() {}

  /**
   * Returns each file once, by its absolute path. A folder stands for the templates directly in it.
   *
   * @param notices hears of the other sources in a folder, such as a test program
   * @throws BadInputException if a path is missing, or a folder has no template
   */
  public static List<Path> find(List<Path> named, Consumer<String> notices) {
    Map<Path, Path> byIdentity = new LinkedHashMap<>();
    for (Path path : named) {
      try {
        for (Path file : Files.isDirectory(path) ? inFolder(path, notices) : List.of(path)) {
          byIdentity.putIfAbsent(file.toRealPath(), file.toAbsolutePath());
        }
      } catch (IOException e) {
        throw new BadInputException(
            "cannot read the kernels in " + path + ": " + UserFiles.reason(e), e);
      }
    }
    return List.copyOf(byIdentity.values());
  }

  private static List<Path> inFolder(Path folder, Consumer<String> notices) throws IOException {
    List<Path> sources;
    try (Stream<Path> all = Files.list(folder)) {
      sources = all.filter(KernelFiles::isSource).sorted().toList();
    }
    List<Path> templates = new ArrayList<>();
    for (Path source : sources) {
      if (INTENT.matcher(UserFiles.text(Files.readAllBytes(source))).find()) {
        templates.add(source);
      } else {
        notices.accept(source + " is left out: it has no '// @matches' line, so it is no template");
      }
    }
    if (templates.isEmpty()) {
      throw new BadInputException(
          ("%s has no kernel template (.cu, .c, .cc, .cpp or .cxx):"
                  + " 'lathe ops MODEL --scaffold TASK' writes one")
              .formatted(folder));
    }
    return templates;
  }

  /** Editors' backups and locks have other endings, or one of these first characters. */
  private static boolean isSource(Path file) {
    String name = String.valueOf(file.getFileName());
    return Template.device(name).isPresent()
        && ".#~".indexOf(name.charAt(0)) < 0
        && !Files.isDirectory(file);
  }
}
