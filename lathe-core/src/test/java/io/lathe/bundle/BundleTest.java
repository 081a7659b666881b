package io.lathe.bundle;

import static io.lathe.bundle.NumberProvider.save;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.bundle.Manifest;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BundleTest {
  @TempDir Path temp;
  private Path bundle;

  @BeforeEach
  void saveOne() {
    bundle = temp.resolve("a/new földer");
    save(bundle, 11);
  }

  @Test
  void aMovedBundleOpens() throws IOException {
    assertThat(answer(Files.move(bundle, temp.resolve("elsewhere")))).isEqualTo(11);
  }

  @Test
  void aBundleIsDescribedAndCheckedWithoutItsProvider() throws IOException {
    List<Dim> dims = List.of(new Dim.Symbol("Max(1, n)"), new Dim.Fixed(3), new Dim.Unknown());
    Signature signature =
        new Signature(
            List.of(
                new Port("x", TensorType.of(DataType.FLOAT16, dims), false),
                new Port("any", new TensorType(DataType.UINT8, Optional.empty()), true)),
            NumberProvider.SIGNATURE.outputs());
    BundleWriter.write(bundle, "absent", signature, new NumberProvider.Answer(1), Map.of());
    assertThat(Bundle.describe(bundle)).isEqualTo(new Bundle.Description("absent", signature));

    Path manifest = bundle.resolve("manifest.json");
    Files.writeString(manifest, Files.readString(manifest).replace("float16", "half"));
    assertThatThrownBy(() -> Bundle.describe(bundle)).hasMessageContaining("no readable signature");
    Files.writeString(planFile(), "2");
    assertThatThrownBy(() -> Bundle.describe(bundle)).hasMessageContaining("its checksum");
  }

  @Test
  void replacingDropsTheOldPlanAndKeepsOtherFiles() throws IOException {
    Path old = planFile();
    Path notes = Files.writeString(bundle.resolve("notes.txt"), "mine");
    Path nested = Files.writeString(old.resolveSibling("mine.txt"), "mine too");
    save(bundle, 22);
    assertThat(answer(bundle)).isEqualTo(22);
    assertThat(bundle.resolve("report.json")).hasContent("22");
    assertThat(old).doesNotExist();
    assertThat(notes).hasContent("mine");
    assertThat(nested).hasContent("mine too");
  }

  @Test
  void replacingLeavesOnePlan() {
    save(bundle, 22);
    assertThat(bundle.resolve("plan").toFile().list()).hasSize(1);
  }

  @Test
  void aFailedSaveLeavesTheOldBundleAndNoDebris() {
    assertThatThrownBy(() -> save(bundle, -1)).hasMessageContaining("No space left");
    assertThat(answer(bundle)).isEqualTo(11);
    assertThat(bundle.resolve("report.json")).hasContent("11");
    assertThat(bundle.toFile().list()).containsOnly("manifest.json", "plan", "report.json");

    assertThatThrownBy(() -> save(temp.resolve("fresh"), -1)).hasMessageContaining("No space left");
    assertThat(temp.resolve("fresh")).doesNotExist();
  }

  @Test
  void whatAKilledSaveLeftDoesNotBlockTheNext() throws IOException {
    Path debris = Files.createDirectories(temp.resolve("killed/.lathe-staging-0"));
    Files.writeString(debris.resolve("half"), "");
    Files.setLastModifiedTime(debris, FileTime.fromMillis(0));
    save(debris.getParent(), 5);
    assertThat(answer(debris.getParent())).isEqualTo(5);
    assertThat(debris).doesNotExist();
  }

  @Test
  void aFirstSaveKilledBetweenItsRenamesDoesNotBlockTheNext() throws IOException {
    Path staging = Files.createDirectory(bundle.resolve(".lathe-staging-0"));
    for (String name : List.of("manifest.json", "report.json")) {
      Files.move(bundle.resolve(name), staging.resolve(name));
    }
    Files.setLastModifiedTime(staging, FileTime.fromMillis(0));
    save(bundle, 5);
    assertThat(answer(bundle)).isEqualTo(5);
    assertThat(bundle.resolve("plan").toFile().list()).hasSize(1);
  }

  @Test
  void aReportOfAnotherPlanIsPointedOutUnlessTheManifestIsTooOldToTell() throws IOException {
    List<String> notices = new ArrayList<>();
    Progress listener =
        new Progress() {
          @Override
          public void notice(String message) {
            notices.add(message);
          }
        };
    Bundle.open(bundle, listener).close();
    Files.delete(bundle.resolve("report.json"));
    Bundle.open(bundle, listener).close();
    Files.writeString(bundle.resolve("report.json"), "22");
    Bundle.open(bundle, listener).close();
    editManifest("\"documents\"", "\"unknown\"");
    Bundle.open(bundle, listener).close();
    assertThat(notices).singleElement().asString().startsWith("report.json is not the one");
  }

  @Test
  void aLinkedFolderStaysALink() throws IOException {
    Path link = Files.createSymbolicLink(temp.resolve("link"), bundle);
    save(link, 33);
    assertThat(link).isSymbolicLink();
    assertThat(answer(bundle)).isEqualTo(33);
  }

  @ParameterizedTest
  @CsvSource({"thesis.tex", "manifest.json", "report.json"})
  void aFolderThatIsNotABundleIsLeftAlone(String name) throws IOException {
    Path folder = Files.createDirectory(temp.resolve("mine"));
    Path file = Files.writeString(folder.resolve(name), "{}");
    assertThatThrownBy(() -> save(folder, 1))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("not empty");
    assertThatThrownBy(() -> save(file.resolve("below"), 1)).hasMessageContaining("not a folder");
    assertThat(folder.toFile().list()).containsOnly(name);
    assertThat(file).hasContent("{}");
  }

  @Test
  void damageToThePlanIsNamed() throws IOException {
    Path file = planFile();
    Files.writeString(file, "12");
    assertRefused("number.txt does not match its checksum");
    Files.writeString(file, "1");
    assertRefused("number.txt has 1 bytes, not 2");
    Files.delete(file);
    assertRefused("number.txt is missing");
    save(bundle, 44);
    assertThat(answer(bundle)).isEqualTo(44);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "\"format_version\" : 1 | \"format_version\" : 2 | upgrade Lathe",
        "format_version | x | no format version",
        "lathe-bundle | web-app | not Lathe's",
        "\"files\" | \"x\" | 'files' is missing",
        "weights/number.txt | ../../report.json | outside the plan's folder",
        "\"plan/ | \"../ | not a plan's folder",
        "} | ] | is damaged"
      })
  void aFaultyManifestIsNamedAndNotReplaced(String from, String to, String message)
      throws IOException {
    editManifest(from, to);
    assertRefused(message);
    assertThatThrownBy(() -> save(bundle, 1)).hasMessageContaining(message);
  }

  @Test
  void aMissingProviderIsNamed() throws IOException {
    editManifest("\"number\"", "\"acme\"");
    assertThatThrownBy(() -> Bundle.open(bundle))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("'acme'", "[number, routing]", "add the jar");
  }

  @Test
  void otherPathsAreNotBundles() {
    assertThatThrownBy(() -> Bundle.open(temp)).hasMessageContaining("has no manifest.json");
    assertThatThrownBy(() -> Bundle.open(temp.resolve("x"))).hasMessageContaining("no such folder");
    assertThatThrownBy(() -> Bundle.open(planFile())).hasMessageContaining("it is a file");
  }

  private void assertRefused(String message) {
    assertThatThrownBy(() -> Bundle.open(bundle))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  private void editManifest(String from, String to) throws IOException {
    Path file = bundle.resolve("manifest.json");
    Files.writeString(file, Files.readString(file).replace(from, to));
  }

  private Path planFile() {
    return bundle.resolve(Manifest.read(bundle).plan()).resolve(NumberProvider.FILE);
  }

  private static long answer(Path folder) {
    try (Plan plan = Bundle.open(folder);
        Tensors outputs = plan.run(Map.of())) {
      return outputs.get("n").getLong(0);
    }
  }
}
