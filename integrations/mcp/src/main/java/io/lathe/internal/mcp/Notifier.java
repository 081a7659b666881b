package io.lathe.internal.mcp;

import io.lathe.plan.Progress;
import io.modelcontextprotocol.server.McpAsyncServerExchange;
import io.modelcontextprotocol.spec.McpSchema.ProgressNotification;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Passes a call's progress to the server's log, and to a client that gave a token for it. */
final class Notifier implements Progress {
  private static final Duration AGAIN = Duration.ofSeconds(1);

  private final McpAsyncServerExchange client;
  private final @Nullable Object token;
  private final Progress log;
  private final Set<String> told = new HashSet<>();
  private long toldAt;
  private int count;
  private volatile boolean silenced;

  Notifier(McpAsyncServerExchange client, @Nullable Object token, Progress log) {
    this.client = client;
    this.token = token;
    this.log = log;
  }

  @Override
  public synchronized void step(String work, int done, int total) {
    log.step(work, done, total);
    if (told.add(work) || System.nanoTime() - toldAt > AGAIN.toNanos()) {
      send(total > 1 ? work + " (" + done + " of " + total + ")" : work);
    }
  }

  @Override
  public synchronized void notice(String message) {
    log.notice(message);
    send(message);
  }

  /** MCP allows no progress for a request that has ended. */
  void silence() {
    silenced = true;
  }

  /** The number must grow, and no total is known, so it counts the messages. */
  private void send(String message) {
    if (token != null && !silenced) {
      toldAt = System.nanoTime();
      client
          .progressNotification(
              ProgressNotification.builder(token, ++count).message(message).build())
          .onErrorComplete()
          .subscribe();
    }
  }
}
