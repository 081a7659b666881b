package io.lathe.internal.hub;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.testing.FakeHub;
import io.lathe.internal.testing.FakeHub.Reply;
import io.lathe.internal.testing.FakeHub.Request;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Faults of the network, and who sees the token. */
class TransferTest extends OnFakeHub {
  private static final byte[] MODEL = bytes(1000);

  @BeforeEach
  void publish() {
    hub.push("o/r", "main", Map.of("model.onnx", MODEL));
  }

  private List<String> ranges() {
    return hub.requests("/blob/").stream().map(Request::range).toList();
  }

  private void assertPulled() {
    assertThat(pull("hf:o/r")).hasBinaryContent(MODEL);
  }

  @Test
  void resumesAsOftenAsItGetsFurther() {
    hub.alter("/blob/", 7, reply -> reply.cutAfter(100));
    assertPulled();
    assertThat(ranges()).hasSize(8).startsWith("", "bytes=100-").endsWith("bytes=700-");
    assertThat(heard).anyMatch(line -> line.matches("Downloading model.onnx .* 10/100"));
    assertThat(heard.getLast()).matches("Resuming model.onnx .* 100/100");
  }

  @Test
  void aLaterPullResumesOneThatGaveUp() throws IOException {
    hub.alter("/blob/", 1, reply -> reply.cutAfter(300));
    hub.alter("/blob/", Http.ATTEMPTS - 1, _ -> Reply.of(503));
    assertRefused("hf:o/r", UnavailableException.class, "model.onnx", "HTTP 503");
    assertThat(cached()).singleElement().asString().endsWith(".incomplete");
    assertPulled();
    assertThat(ranges()).hasSize(Http.ATTEMPTS + 1).endsWith("bytes=300-");
  }

  @Test
  void startsAgainIfTheServerIgnoresOrMisreadsTheRange() {
    hub.alter("/blob/", 1, reply -> reply.cutAfter(300));
    hub.alter("/blob/", 1, _ -> new Reply(200, MODEL).cutAfter(200));
    hub.alter("/blob/", 1, reply -> reply.with("Content-Range", "bytes 20-999/1000"));
    assertPulled();
    assertThat(ranges()).containsExactly("", "bytes=300-", "bytes=200-", "");
  }

  @Test
  void aStalledTransferTimesOutAndResumes() {
    environment.put("HF_HUB_DOWNLOAD_TIMEOUT", "1");
    hub.alter("/blob/", 1, reply -> reply.stalledAfter(400));
    assertPulled();
    assertThat(heard).anyMatch(line -> line.contains("no answer for 1 s"));
    assertThat(ranges()).endsWith("bytes=400-");
  }

  @Test
  void aDamagedTransferIsRepeatedOnceAndNeverKept() throws IOException {
    hub.alter("/blob/", 3, Reply::damaged);
    assertRefused("hf:o/r", UnavailableException.class, "checksum");
    assertThat(cached()).isEmpty();
    assertPulled();
    assertThat(ranges()).hasSize(4);
  }

  @Test
  void aSmallFileIsCheckedByGitsHash() {
    hub.push("o/r", "main", Map.of("a b+%#.json", bytes(10)));
    hub.alter("/resolve/", 2, Reply::damaged);
    assertRefused("hf:o/r/a b+%#.json", UnavailableException.class, "checksum");
    assertThat(pull("hf:o/r/a b+%#.json")).hasBinaryContent(bytes(10));
  }

  @Test
  void passingFaultsAreRetried() {
    hub.alter("/revision/", 1, _ -> Reply.of(500));
    hub.alter("/revision/", 1, _ -> Reply.of(429).with("RateLimit", "\"api\";r=0;t=1"));
    hub.alter("/tree/", 1, reply -> reply.cutAfter(20));
    hub.alter("/blob/", 1, _ -> Reply.of(403));
    assertPulled();
    assertThat(heard).anyMatch(line -> line.endsWith("HTTP 429; trying again in 1 s"));
    assertThat(hub.requests("/resolve/")).as("a fresh signed address").hasSize(2);
  }

  @Test
  void aWaitOfHoursIsNotSatOut() {
    hub.alter("/api/", 1, _ -> Reply.of(429).with("Retry-After", "7200"));
    assertRefused("hf:o/r", UnavailableException.class, "HTTP 429");
  }

  @Test
  void refusalsAreExplainedAndNotRetried() {
    assertRefused("hf:o/none", BadInputException.class, "does not exist", "needs HF_TOKEN");
    assertRefused("hf:o/r@v9", BadInputException.class, "hf:o/r@v9", "no such branch");
    assertThat(hub.requests("")).hasSize(2);
    hub.alter("/resolve/", 1, _ -> Reply.of(403).with("X-Error-Code", "GatedRepo"));
    assertRefused("hf:o/r", BadInputException.class, "gated", "HF_TOKEN");
  }

  @Test
  void theTokenGoesToTheHubAlone() {
    environment.put("HF_TOKEN", "secret");
    hub.push("o/r", "main", Map.of("a", bytes(1), "b", bytes(2), "model.onnx", MODEL));
    hub.alter("/o/old/", 1, _ -> Reply.of(307).with("Location", "/api/models/o/r/revision/main"));
    hub.alter(
        "/o/r/tree/",
        1,
        reply ->
            reply.with(
                "Link", "<" + hub.storage() + "/api/models/o/r/tree/main?cursor=2>; rel=\"next\""));
    assertThatThrownBy(() -> pull("hf:o/old")).hasMessageContaining("your token gives no access");
    assertPulled();
    assertThat(hub.requests(hub.endpoint() + "/"))
        .extracting(Request::authorization)
        .containsOnly("Bearer secret");
    assertThat(hub.requests(hub.storage() + "/"))
        .extracting(Request::authorization)
        .containsExactly("", "");
  }

  @Test
  void theTokenDoesNotComeBackFromAnotherHost() {
    environment.put("HF_TOKEN", "secret");
    hub.alter("/blob/", 1, _ -> Reply.of(302).with("Location", hub.endpoint() + "/back"));
    assertPulled();
    assertThat(hub.requests("/back")).extracting(Request::authorization).containsExactly("");
  }

  @Test
  void aStoredTokenIsUsedUnlessThatIsSwitchedOff() throws IOException {
    Files.writeString(home.resolve("token"), "stored\n");
    assertPulled();
    environment.put("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    assertPulled();
    assertThat(hub.requests("/revision/"))
        .extracting(Request::authorization)
        .containsExactly("Bearer stored", "");
  }

  @Test
  void redirectsAndPagesMustEndAndStayOnTheWeb() {
    hub.alter(
        "/tree/",
        2,
        reply -> reply.with("Link", "<" + hub.endpoint() + "/api/models/o/r/tree/main>; rel=next"));
    assertRefused("hf:o/r", UnavailableException.class, "pages have no end");
    hub.alter(
        "/resolve/", 1, reply -> reply.with("Location", home.resolve("x").toUri().toString()));
    assertRefused("hf:o/r", UnavailableException.class, "malformed or less secure");
    hub.alter("/resolve/", 99, reply -> reply.with("Location", "model.onnx"));
    assertRefused("hf:o/r", UnavailableException.class, "redirected without end");
    URI secure = URI.create(hub.endpoint().replace("http", "https"));
    assertThatThrownBy(() -> Http.follow(secure, hub.storage()))
        .hasMessageContaining("less secure");
  }

  @Test
  void goesThroughAProxyUnlessTheHostIsExempt() {
    try (FakeHub other = new FakeHub()) {
      environment.put("HF_ENDPOINT", other.endpoint());
      environment.put("HTTP_PROXY", hub.endpoint());
      assertPulled();
      assertThat(other.requests("")).isEmpty();
      environment.put("NO_PROXY", "localhost, 127.0.0.1");
      assertRefused("hf:o/r", BadInputException.class, "does not exist");
    }
  }

  @Test
  void pullsAtTheSameTimeShareOneDownload() {
    var pulls =
        Stream.generate(
                () -> CompletableFuture.runAsync(this::assertPulled, Thread::startVirtualThread))
            .limit(4)
            .toList();
    pulls.forEach(CompletableFuture::join);
    assertThat(ranges()).hasSize(1);
  }
}
