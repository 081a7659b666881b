package io.lathe.internal.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;

/** Edits saved bundles, so that they seem to have another history. */
public final class Bundles {
  private Bundles() {}

  /** Makes a bundle one that was verified where this fact, such as {@code cpu}, was another. */
  public static void fromElsewhere(Path bundle, String fact) throws IOException {
    edit(bundle, text -> text.replaceFirst("(\"" + fact + "\" : \")[^\"]*", "$1another"));
  }

  /** Makes a bundle one from before bundles had checks. */
  public static void asReleased(Path bundle) throws IOException {
    edit(
        bundle,
        text ->
            text.replace("\"environment\"", "\"unknown\"")
                .replaceFirst("\\{\\s*\"path\" : \"lathe-check.json\"[^}]*},", ""));
  }

  /** Returns the folder of a bundle's plan. */
  public static Path plan(Path bundle) throws IOException {
    Matcher plan = Pattern.compile("plan/\\w+").matcher(Files.readString(manifest(bundle)));
    return bundle.resolve(plan.results().findFirst().orElseThrow().group());
  }

  /** Lists a changed file of the plan as it now is, so that only its answers can betray it. */
  public static void relist(Path bundle, String file) throws IOException {
    byte[] bytes = Files.readAllBytes(plan(bundle).resolve(file));
    CRC32C crc = new CRC32C();
    crc.update(bytes);
    String entry =
        "$1, \"bytes\" : %s, \"crc32c\" : \"%08x\"".formatted(bytes.length, crc.getValue());
    edit(bundle, text -> text.replaceFirst("(\"path\" : \"" + file + "\")[^}]*", entry));
  }

  private static void edit(Path bundle, UnaryOperator<String> change) throws IOException {
    String before = Files.readString(manifest(bundle));
    String after = change.apply(before);
    if (after.equals(before)) {
      throw new AssertionError("the manifest has nothing to change: " + before);
    }
    Files.writeString(manifest(bundle), after);
  }

  private static Path manifest(Path bundle) {
    return bundle.resolve("manifest.json");
  }
}
