package io.lathe.internal.hub;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class HubNameTest {
  @Test
  void readsEachPart() {
    assertThat(HubName.parse("hf:a/b.c")).isEqualTo(new HubName("a/b.c", null, null));
    assertThat(HubName.parse("hf://a/b/x/m@2.onnx"))
        .isEqualTo(new HubName("a/b", null, "x/m@2.onnx"));
    assertThat(HubName.parse("hf:a/b@v1/x/m")).isEqualTo(new HubName("a/b", "v1", "x/m"));
    assertThat(HubName.parse("hf:a/b@refs/pr/3/m")).isEqualTo(new HubName("a/b", "refs/pr/3", "m"));
    assertThat(HubName.parse("hf:a/b@fix%2Fone")).isEqualTo(new HubName("a/b", "fix/one", null));
  }

  @Test
  void refusesWhatIsNoName() {
    for (String text :
        List.of(
            "hf:",
            "hf:a",
            "a/b",
            "hf:a/b@",
            "hf:a/b/",
            "hf:a--b/c",
            "hf:../b",
            "hf:a/b@..",
            "hf:a/b/../m",
            "hf:a/b//m",
            "hf:a/b/x\\m",
            "hf:a/b/m\n",
            "hf:a/b?x",
            "hf:a/b/c:m")) {
      assertThatThrownBy(() -> HubName.parse(text), text).isInstanceOf(BadInputException.class);
    }
  }

  @Test
  void whateverIsAcceptedStaysInItsFolderAndPrintsAsItself() {
    List<String> pieces =
        List.of("a", "b", "/", "/", ".", "..", "@", "%2F", "\\", " ", "refs/pr/1");
    Random random = new Random(9);
    int accepted = 0;
    for (int i = 0; i < 5000; i++) {
      StringBuilder text = new StringBuilder("hf:o/r");
      random.ints(random.nextInt(8), 0, pieces.size()).forEach(k -> text.append(pieces.get(k)));
      HubName name;
      try {
        name = HubName.parse(text.toString());
      } catch (BadInputException _) {
        continue;
      }
      accepted++;
      assertThat(HubName.parse(name.toString())).isEqualTo(name);
      for (String part : List.of(name.repository(), name.revisionOrMain(), "" + name.file())) {
        Path path = Path.of("/cache").resolve(part);
        assertThat(path.normalize()).isEqualTo(path).startsWithRaw(Path.of("/cache"));
      }
    }
    assertThat(accepted).isBetween(500, 4500);
  }

  @Test
  void shortNamesArePinned() {
    assertThat(Catalogue.names())
        .doesNotHaveDuplicates()
        .allSatisfy(name -> assertThat(HubName.parse(name).revision()).matches("[0-9a-f]{40}"));
  }

  @Test
  void theCacheIsWhereTheHubsLibrariesKeepIt() {
    assertThat(cache(Map.of("HOME", "/h", "HF_HOME", ""))).isEqualTo("/h/.cache/huggingface/hub");
    assertThat(cache(Map.of("XDG_CACHE_HOME", "/x"))).isEqualTo("/x/huggingface/hub");
    assertThat(cache(Map.of("HOME", "/h", "XDG_CACHE_HOME", "/x", "HF_HOME", "~/f")))
        .isEqualTo("/h/f/hub");
    assertThat(cache(Map.of("HF_HOME", "/f", "HF_HUB_CACHE", "/c"))).isEqualTo("/c");
    assertThat(HubSettings.of(Map.of("HF_HUB_DOWNLOAD_TIMEOUT", "7")).timeout())
        .isEqualTo(Duration.ofSeconds(7));
  }

  @Test
  void badSettingsAreNamedButNotQuoted() {
    assertThatThrownBy(
            HubSettings.of(Map.of("HF_ENDPOINT", "http://me:secret@127.0.0.1"))::endpoint)
        .hasMessageContaining("HF_ENDPOINT")
        .hasMessageNotContaining("secret");
    assertThatThrownBy(HubSettings.of(Map.of("HF_TOKEN", "secret\nmore"))::token)
        .hasMessageContaining("token")
        .hasMessageNotContaining("secret");
  }

  private static String cache(Map<String, String> variables) {
    return HubSettings.of(variables).cache().toString();
  }
}
