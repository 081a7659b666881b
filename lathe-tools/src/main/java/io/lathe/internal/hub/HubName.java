package io.lathe.internal.hub;

import io.lathe.error.BadInputException;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What {@code hf:owner/repo[@revision][/file]} says. Each part becomes a path in the cache, so none
 * can be made that would lead out of it.
 */
public record HubName(String repository, @Nullable String revision, @Nullable String file) {
  private static final String PREFIX = "hf:";
  private static final String WORD = "\\w(?:[\\w.-]{0,94}\\w)?";
  private static final Pattern REPOSITORY =
      Pattern.compile("(?!.*(--|\\.\\.))" + WORD + "/" + WORD);
  private static final Pattern PARTS =
      Pattern.compile("(?s)hf:(?://)?([^/@]*/[^/@]*)(?:@(refs/pr/\\d+|[^/]*))?(?:/(.*))?");
  private static final Pattern SEGMENT = Pattern.compile("(?!\\.\\.?$)[^\\\\:\\p{Cc}]+");
  private static final Pattern COMMIT = Pattern.compile("[0-9a-f]{40}");

  public HubName {
    if (!isRepository(repository)) {
      throw new BadInputException("'" + repository + "' is not a repository's name, owner/repo");
    }
    if (revision != null && !staysInside(revision)) {
      throw new BadInputException("'" + revision + "' is not a branch, a tag or a commit");
    }
    if (file != null && !staysInside(file)) {
      throw new BadInputException("'" + file + "' is not a path inside a repository");
    }
  }

  /** Whether text is meant as an {@code hf:} name, be it well formed or not. */
  public static boolean isExplicit(String text) {
    return text.startsWith(PREFIX);
  }

  /** Reads an {@code hf:} name, or a short name from the catalogue. */
  public static HubName parse(String text) {
    Matcher parts = PARTS.matcher(Catalogue.find(text).map(Catalogue.Entry::model).orElse(text));
    if (!parts.matches()) {
      throw new BadInputException(
          "'%s' is neither hf:owner/repo[@revision][/file] nor one of the short names: %s"
              .formatted(text, String.join(", ", Catalogue.names())));
    }
    String revision = parts.group(2);
    return new HubName(
        parts.group(1), revision == null ? null : revision.replace("%2F", "/"), parts.group(3));
  }

  public static boolean isRepository(String text) {
    return REPOSITORY.matcher(text).matches();
  }

  static boolean staysInside(String path) {
    return Arrays.stream(path.split("/", -1)).allMatch(SEGMENT.asMatchPredicate());
  }

  static boolean isCommit(String text) {
    return COMMIT.matcher(text).matches();
  }

  public static boolean isOnnx(String file) {
    return file.toLowerCase(Locale.ROOT).endsWith(".onnx");
  }

  String revisionOrMain() {
    return revision == null ? "main" : revision;
  }

  HubName withFile(@Nullable String other) {
    return new HubName(repository, revision, other);
  }

  @Override
  public String toString() {
    return PREFIX
        + repository
        + (revision == null ? "" : "@" + revision.replace("/", "%2F"))
        + (file == null ? "" : "/" + file);
  }
}
