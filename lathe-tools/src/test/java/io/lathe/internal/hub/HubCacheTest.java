package io.lathe.internal.hub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.lathe.bundle.TokenLimit;
import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.hub.Hub;
import io.lathe.internal.testing.FakeHub.Reply;
import io.lathe.internal.testing.Python;
import io.lathe.internal.util.Sha256;
import io.lathe.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Which files a name leads to, and how they are kept. */
class HubCacheTest extends OnFakeHub {
  private String pushWithData() throws IOException {
    return hub.push(
        "o/r",
        "main",
        Map.of(
            "config.json", bytes(9),
            "onnx/model.onnx", model("./w.bin", "more/c.bin"),
            "onnx/other.onnx", model("w.bin", "w.bin"),
            "onnx/w.bin", bytes(4),
            "onnx/more/c.bin", bytes(8)));
  }

  private List<String> remove(String name) {
    return new HubCache(settings()).remove(HubName.parse(name), progress).files();
  }

  @Test
  void laysFilesOutAsTheHubsLibrariesDo() throws IOException {
    String commit =
        hub.push("o/r", "refs/pr/1", Map.of("onnx/model.onnx", bytes(5), "q.onnx", bytes(6)));
    String blob = "blobs/" + Sha256.of(bytes(5));
    Path path = pull("hf:o/r@refs/pr/1");
    assertThat(cached())
        .containsExactly(blob, "refs/refs/pr/1", "snapshots/" + commit + "/onnx/model.onnx");
    assertThat(Files.readSymbolicLink(path)).hasToString("../../../" + blob);
    assertThat(Files.readString(home.resolve("hub/models--o--r/refs/refs/pr/1"))).isEqualTo(commit);
  }

  @Test
  void fetchesTheExternalDataThatTheModelNamesAndNothingElse() throws IOException {
    pushWithData();
    Model model = Hub.of(environment).withProgress(progress).read("hf:o/r");
    assertThat(model.onnx().graph().initializers().get("w").data().asByteBuffer().get(3))
        .isEqualTo(bytes(4)[3]);
    assertThat(hub.requests("/resolve/")).hasSize(3);
    assertThat(heard.getLast()).matches("using hf:o/r@[0-9a-f]{40}/onnx/model.onnx");
  }

  @Test
  void aTextModelComesWithItsLimitOrThatOfItsOrigin() {
    byte[] limit = "{\"max_seq_length\": 256}".getBytes(UTF_8);
    hub.push(
        "st/m", "main", Map.of("sentence_bert_config.json", limit, "tokenizer.json", bytes(3)));
    for (String origin : List.of("st/m", "output/best")) {
      byte[] config = ("{\"_name_or_path\": \"" + origin + "\"}").getBytes(UTF_8);
      hub.push(
          "export/" + origin.replace("/", "-"),
          "main",
          Map.of("onnx/model.onnx", bytes(5), "tokenizer.json", bytes(3), "config.json", config));
    }
    assertThat(TokenLimit.beside(pull("hf:export/st-m"))).hasValue(256);
    assertThat(TokenLimit.beside(pull("hf:export/output-best"))).isEmpty();
    assertThat(TokenLimit.beside(pull("hf:st/m/tokenizer.json"))).hasValue(256);
    environment.put("HF_HUB_OFFLINE", "1");
    assertThat(TokenLimit.beside(pull("hf:export/st-m"))).hasValue(256);
  }

  @Test
  void aModelWhoseDataIsMissingOrElsewhereIsRefused() throws IOException {
    hub.push(
        "o/r",
        "main",
        Map.of("a.onnx", model("gone", "gone"), "x/b.onnx", model("../w", "../w"), "w", bytes(4)));
    assertRefused("hf:o/r/a.onnx", BadInputException.class, "external data gone", "lacks");
    assertRefused("hf:o/r/x/b.onnx", BadInputException.class, "'../w'", "outside its folder");
    assertThat(hub.requests("/resolve/")).hasSize(2);
  }

  @Test
  void noNameFromTheServerLeavesTheCache() throws IOException {
    hub.push("o/r", "main", Map.of("../../../../out.onnx", bytes(5)));
    assertRefused("hf:o/r", BadInputException.class, "has no ONNX file");
    hub.push("o/r", "main", Map.of("m.onnx", bytes(5)));
    hub.alter("/revision/", 1, reply -> reply.replacing("[0-9a-f]{40}", "../../../out"));
    assertRefused("hf:o/r", UnavailableException.class, "does not name the commit");
    hub.alter("/tree/", 1, reply -> reply.replacing("[0-9a-f]{64}", "../../../out"));
    assertRefused("hf:o/r", BadInputException.class, "no checksum");
    assertThat(CachedRepository.filesIn(home)).allMatch(file -> file.startsWith("hub/.locks/"));
  }

  @Test
  void neverGuessesAmongVariants() {
    hub.push("o/r", "main", Map.of("fp16.onnx", bytes(5), "int8.onnx", bytes(6)));
    assertRefused("hf:o/r", BadInputException.class, "several", "\n  hf:o/r/int8.onnx");
    assertRefused(
        "hf:o/r/int4.onnx", BadInputException.class, "no file int4.onnx", "o/r/fp16.onnx");
    pull("hf:o/r/int8.onnx");
    environment.put("HF_HUB_OFFLINE", "1");
    assertRefused("hf:o/r", UnavailableException.class, "HF_HUB_OFFLINE", "hf:o/r/int8.onnx");
  }

  @Test
  void whatIsCachedDoesNotChangeTheFileThatANameStandsFor() {
    String commit =
        hub.push("o/r", "main", Map.of("onnx/model.onnx", bytes(5), "model.onnx", bytes(6)));
    pull("hf:o/r/model.onnx");
    environment.put("HF_HUB_OFFLINE", "1");
    assertRefused("hf:o/r", UnavailableException.class, "HF_HUB_OFFLINE", "hf:o/r/model.onnx");
    environment.remove("HF_HUB_OFFLINE");
    assertThat(pull("hf:o/r@" + commit)).hasBinaryContent(bytes(5));
  }

  @Test
  void followsABranchAndLeavesAPinnedCommitAlone() {
    String first = hub.push("o/r", "main", Map.of("only.onnx", bytes(5)));
    pull("hf:o/r");
    hub.push("o/r", "main", Map.of("only.onnx", bytes(5), "new.json", bytes(1)));
    pull("hf:o/r");
    assertThat(hub.requests("/blob/")).hasSize(1);
    hub.push("o/r", "main", Map.of("only.onnx", bytes(6)));
    assertThat(pull("hf:o/r")).hasBinaryContent(bytes(6));

    int asked = hub.requests("").size();
    assertThat(pull("hf:o/r@" + first)).hasBinaryContent(bytes(5));
    environment.put("HF_HUB_OFFLINE", "True");
    assertThat(pull("hf:o/r")).hasBinaryContent(bytes(6));
    assertRefused("hf:o/other", UnavailableException.class, "lathe hub pull");
    assertThat(hub.requests("")).hasSize(asked);
  }

  @Test
  void theOlderCopyOutlivesAFailedUpdateAndServesWhileTheHubIsDown() {
    hub.push("o/r", "main", Map.of("model.onnx", bytes(5)));
    pull("hf:o/r");
    hub.push("o/r", "main", Map.of("model.onnx", bytes(6)));
    hub.alter("/blob/", 2, Reply::damaged);
    assertRefused("hf:o/r", UnavailableException.class, "checksum");
    hub.alter("/api/", 1, _ -> Reply.of(502));
    assertThat(pull("hf:o/r")).hasBinaryContent(bytes(5));
    assertThat(heard.getLast()).contains("HTTP 502", "may not be the latest");
  }

  @Test
  void aDamagedCopyIsNeverHandedOut() throws IOException {
    pushWithData();
    Path data = pull("hf:o/r").resolveSibling("w.bin");
    Files.write(data, new byte[4]);
    environment.put("HF_HUB_OFFLINE", "1");
    assertRefused("hf:o/r", UnavailableException.class, "no whole copy");
    environment.remove("HF_HUB_OFFLINE");
    pull("hf:o/r");
    assertThat(data).hasBinaryContent(bytes(4));
    assertThat(hub.requests("/resolve/")).hasSize(4);
  }

  @Test
  void readsBlobsThatPythonHasMovedToItsSharedStore() throws IOException {
    pushWithData();
    pull("hf:o/r");
    for (String blob : cached().stream().filter(file -> file.startsWith("blobs/")).toList()) {
      Path place = home.resolve("hub/models--o--r").resolve(blob);
      Path store = Files.createDirectories(home.resolve("hub").resolve(blob.substring(0, 8)));
      Files.createSymbolicLink(place, Files.move(place, store.resolve(blob.substring(6))));
    }
    environment.put("HF_HUB_OFFLINE", "1");
    assertThat(Hub.of(environment).read("hf:o/r").onnx().graph().initializers()).containsKey("w");
    assertThat(CachedRepository.filesIn(home.resolve("hub/blobs"))).hasSize(3);
  }

  @Test
  void removesModelsWithTheirDataAndKeepsWhatOthersNeed() throws IOException {
    pushWithData();
    Path config = pull("hf:o/r/config.json");
    Path other = pull("hf:o/r/onnx/other.onnx");
    long size = Files.size(pull("hf:o/r"));
    assertThat(new HubCache(settings()).list())
        .extracting(HubCache.Listed::name, HubCache.Listed::bytes)
        .containsExactly(
            tuple("hf:o/r/onnx/model.onnx", size + 12),
            tuple("hf:o/r/onnx/other.onnx", Files.size(other) + 4));

    assertThatThrownBy(() -> remove("hf:o/r@v2")).isInstanceOf(BadInputException.class);
    assertThat(remove("hf:o/r/onnx/model.onnx"))
        .containsExactly("hf:o/r/onnx/model.onnx", "hf:o/r/onnx/more/c.bin");
    assertThat(other.resolveSibling("w.bin")).hasBinaryContent(bytes(4));
    assertThat(remove("hf:o/r")).containsExactly("hf:o/r/onnx/other.onnx", "hf:o/r/onnx/w.bin");
    assertThat(config).hasBinaryContent(bytes(9));
    assertThat(cached()).hasSize(3);
    remove("hf:o/r/config.json");
    assertThat(home.resolve("hub/models--o--r")).doesNotExist();
  }

  @Test
  void removingOneRevisionKeepsABlobThatAnotherShows() throws IOException {
    hub.push("o/r", "main", Map.of("model.onnx", bytes(5)));
    hub.push("o/r", "v1", Map.of("model.onnx", bytes(5)));
    Path kept = pull("hf:o/r");
    pull("hf:o/r@v1");
    assertThat(remove("hf:o/r@v1")).containsExactly("hf:o/r@v1/model.onnx");
    assertThat(kept).hasBinaryContent(bytes(5));
    assertThat(cached()).hasSize(3).contains("refs/main");
  }

  @Test
  @Tag("python")
  void pythonFindsWhatLathePulledAndTheOtherWayRound() throws Exception {
    pushWithData();
    hub.push("o/only", "main", Map.of("unusual.onnx", bytes(7)));
    hub.push("o/theirs", "main", Map.of("model.onnx", model("w", "w"), "w", bytes(4)));
    Path ours = pull("hf:o/r");
    pull("hf:o/only");
    pull("hf:o/r/onnx/other.onnx");
    remove("hf:o/r/onnx/other.onnx");
    Files.writeString(home.resolve("endpoint"), hub.endpoint());
    assertThat(Python.run("hub_cache.py", "share", home)).contains("found " + ours);

    int downloads = hub.requests("/blob/").size();
    pull("hf:o/theirs");
    environment.put("HF_HUB_OFFLINE", "1");
    assertThat(Hub.of(environment).read("hf:o/theirs").onnx().graph().initializers())
        .containsKey("w");
    assertThat(hub.requests("/blob/")).hasSize(downloads);
  }
}
