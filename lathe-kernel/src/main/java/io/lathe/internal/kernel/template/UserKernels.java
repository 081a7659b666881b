package io.lathe.internal.kernel.template;

import static java.util.stream.Collectors.joining;

import io.lathe.error.BadInputException;
import io.lathe.plan.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A user's templates: on their way into a build, into a bundle and out of it. */
public final class UserKernels {
  private static final String FOLDER = "templates";

  private UserKernels() {}

  /** Reads those of the files that are for a device. */
  public static List<Template> read(List<Path> files, Device device) {
    List<Template> templates =
        files.stream()
            .filter(f -> Template.device(String.valueOf(f.getFileName())).orElse(device) == device)
            .map(Template::read)
            .toList();
    Map<String, Template> byName = new HashMap<>();
    for (Template template : templates) {
      Template other = byName.put(template.name(), template);
      if (other != null) {
        throw new BadInputException(
            "the templates %s and %s would both be known as %s: rename one"
                .formatted(other, template, template.name()));
      }
    }
    return templates;
  }

  /** Returns those of the templates that any of the variants comes from. */
  public static List<Template> used(List<Template> templates, Collection<String> variants) {
    return templates.stream().filter(t -> variants.stream().anyMatch(t::owns)).toList();
  }

  /** Writes templates into a plan's folder. */
  public static void save(List<Template> templates, Path plan) throws IOException {
    for (Template template : templates) {
      Path folder = Files.createDirectories(plan.resolve(FOLDER));
      Files.writeString(folder.resolve(template.file()), template.text());
    }
  }

  /** Returns the names of the files that {@link #save} wrote. */
  public static List<String> saved(Path plan) {
    String[] names = plan.resolve(FOLDER).toFile().list();
    return names == null ? List.of() : List.of(names);
  }

  /**
   * Returns the templates in a plan's folder.
   *
   * @throws BadInputException if there are some, and they are not {@code trusted}
   */
  public static List<Template> open(Path plan, Device device, boolean trusted) throws IOException {
    Path folder = plan.resolve(FOLDER);
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    List<Template> templates;
    try (Stream<Path> files = Files.list(folder)) {
      templates = read(files.sorted().toList(), device);
    }
    if (!trusted && !templates.isEmpty()) {
      throw new BadInputException(
          ("this bundle has kernels that are not Lathe's (%s), and they are native code: if you"
                  + " trust its author, pass --trust-kernels, or call Bundle.openTrusted")
              .formatted(templates.stream().map(Template::file).collect(joining(", "))));
    }
    return templates;
  }
}
