package io.lathe.internal.report.page;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.util.Json;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;

/**
 * One tab of headless Chromium, by its DevTools protocol. The usual drivers would add 200 MB to the
 * tests' libraries, which travel to GPU hosts.
 */
public final class Browser implements AutoCloseable, WebSocket.Listener {
  private static final int PATIENCE_SECONDS = 120;

  private final BlockingQueue<String> inbox = new LinkedBlockingQueue<>();
  private final StringBuilder partial = new StringBuilder();
  private final List<JsonNode> events = new ArrayList<>();
  private final HttpClient client =
      HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
  private final Process process;
  private WebSocket socket;
  private String session;
  private int calls;

  public Browser(Path scratch) throws Exception {
    Path profile = scratch.resolve("profile");
    List<String> command = new ArrayList<>();
    command.add(Programs.find("chromium", "chromium-browser", "google-chrome"));
    command.addAll(
        List.of(
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-dev-shm-usage",
            "--hide-scrollbars",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--remote-debugging-port=0",
            "--user-data-dir=" + profile));
    if (System.getProperty("user.name").equals("root")) {
      command.add("--no-sandbox");
    }
    Path log = scratch.resolve("chromium.log");
    process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      connect(profile.resolve("DevToolsActivePort"), log);
    } catch (Exception | AssertionError e) {
      close();
      throw e;
    }
  }

  private void connect(Path address, Path log) throws Exception {
    for (int i = 0; !Files.exists(address) || Files.readAllLines(address).size() < 2; i++) {
      assertThat(process.isAlive() && i < 10 * PATIENCE_SECONDS).as(Files.readString(log)).isTrue();
      Thread.sleep(100);
    }
    List<String> lines = Files.readAllLines(address);
    URI uri = URI.create("ws://127.0.0.1:" + lines.getFirst() + lines.get(1));
    socket = client.newWebSocketBuilder().buildAsync(uri, this).get(PATIENCE_SECONDS, SECONDS);
    JsonNode target = call("Target.createTarget", Map.of("url", "about:blank")).get("targetId");
    session =
        call("Target.attachToTarget", Map.of("targetId", target, "flatten", true))
            .get("sessionId")
            .asText();
    for (String domain : List.of("Page", "Log", "Runtime", "Network")) {
      call(domain + ".enable", Map.of());
    }
  }

  /** Loads a page, and forgets the events of the last. */
  public void open(Path page) throws InterruptedException {
    events.clear();
    call("Page.navigate", Map.of("url", page.toUri().toString()));
    if (events("Page.loadEventFired").isEmpty()) {
      await(message -> message.path("method").asText().equals("Page.loadEventFired"));
    }
  }

  /** Returns an expression's value. This works even where the page's own scripts are off. */
  public JsonNode evaluate(String expression) throws InterruptedException {
    JsonNode answer =
        call("Runtime.evaluate", Map.of("expression", expression, "returnByValue", true));
    assertThat(answer.get("exceptionDetails")).isNull();
    return answer.at("/result/value");
  }

  /** Returns the parameters of each such event since the page was opened. */
  public List<JsonNode> events(String... methods) {
    return events.stream()
        .filter(event -> List.of(methods).contains(event.path("method").asText()))
        .map(event -> event.get("params"))
        .toList();
  }

  public JsonNode call(String method, Map<String, ?> parameters) throws InterruptedException {
    int id = ++calls;
    Map<String, Object> request =
        new HashMap<>(Map.of("id", id, "method", method, "params", parameters));
    if (session != null) {
      request.put("sessionId", session);
    }
    socket.sendText(Json.write(request), true).join();
    JsonNode answer = await(message -> message.path("id").asInt() == id);
    assertThat(answer.get("error")).as(method).isNull();
    return answer.get("result");
  }

  private JsonNode await(Predicate<JsonNode> wanted) throws InterruptedException {
    while (true) {
      String text = inbox.poll(PATIENCE_SECONDS, SECONDS);
      assertThat(text).as("Chromium's answer").isNotNull();
      JsonNode message = Scenario.parse(text, JsonNode.class);
      if (wanted.test(message)) {
        return message;
      }
      events.add(message);
    }
  }

  @Override
  public CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
    partial.append(text);
    if (last) {
      inbox.add(partial.toString());
      partial.setLength(0);
    }
    from.request(1);
    return null;
  }

  /** Its helpers go too, or they would still write to the profile while that is deleted. */
  @Override
  public void close() {
    client.shutdownNow();
    List<ProcessHandle> helpers = process.descendants().toList();
    process.destroyForcibly().onExit().join();
    helpers.forEach(ProcessHandle::destroyForcibly);
  }
}
