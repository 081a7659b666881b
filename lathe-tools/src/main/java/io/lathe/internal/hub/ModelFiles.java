package io.lathe.internal.hub;

import io.lathe.error.BadInputException;
import io.lathe.internal.onnx.ExternalLocations;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Which of a repository's files make up a model. */
public final class ModelFiles {
  /** Where exporters put the model of full precision, beside any number of variants. */
  static final List<String> USUAL = List.of("onnx/model.onnx", "model.onnx");

  private static final int MOST_LISTED = 12;

  private ModelFiles() {}

  /** Returns the file that a bare repository stands for. It never guesses among variants. */
  static Optional<String> choose(List<String> files) {
    List<String> models = models(files);
    return models.size() == 1
        ? Optional.of(models.getFirst())
        : USUAL.stream().filter(files::contains).findFirst();
  }

  /** Says why a name leads to no file among these, and what to do. */
  public static String advice(HubName name, List<String> files) {
    List<String> models = models(files);
    HubName repository = name.withFile(null);
    if (models.isEmpty() && (name.file() == null || HubName.isOnnx(name.file()))) {
      return """
          %s has no ONNX file. Export one, and give Lathe that file:
            pip install "optimum[onnx]"
            optimum-cli export onnx --model %s exported
          Other PyTorch models export with torch.onnx.export. To look for a published export:
            lathe hub search %s"""
          .formatted(repository, name.repository(), name.repository().replaceFirst(".*/", ""));
    }
    if (name.file() == null) {
      return repository + " has several ONNX files; name one:" + listed(name, models);
    }
    return "%s has no file %s".formatted(repository, name.file())
        + (models.isEmpty() ? "" : "; its models are:" + listed(name, models));
  }

  static List<String> models(List<String> files) {
    return files.stream().filter(HubName::isOnnx).toList();
  }

  static String listed(HubName name, List<String> files) {
    int more = files.size() - MOST_LISTED;
    return files.stream()
            .limit(MOST_LISTED)
            .map(file -> "\n  " + name.withFile(file))
            .collect(Collectors.joining())
        + (more > 0 ? "\n  and " + more + " more, which 'lathe hub info' lists" : "");
  }

  /** Returns the paths in the repository of the external data that a copy of {@code file} names. */
  static List<String> dataOf(String file, Path copy) {
    if (!HubName.isOnnx(file)) {
      return List.of();
    }
    String folder = file.substring(0, file.lastIndexOf('/') + 1);
    return ExternalLocations.of(copy).stream()
        .map(location -> folder + inside(file, location))
        .distinct()
        .toList();
  }

  private static String inside(String file, String location) {
    String path = location.replaceAll("(?<=^|/)\\./", "");
    if (!HubName.staysInside(path)) {
      throw new BadInputException(
          "%s names the external data '%s', which is outside its folder and is not fetched"
              .formatted(file, location));
    }
    return path;
  }
}
