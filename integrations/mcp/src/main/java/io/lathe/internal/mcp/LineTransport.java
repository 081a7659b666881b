package io.lathe.internal.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.ErrorCodes;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpServerSession;
import io.modelcontextprotocol.spec.McpServerTransport;
import io.modelcontextprotocol.spec.McpServerTransportProvider;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/**
 * MCP's stdio transport: one message a line. The SDK's own ignores cancellations, ends the session
 * at a malformed line, and drops a message when two threads send at once.
 */
final class LineTransport implements McpServerTransportProvider, McpServerTransport {
  /** A call's arguments are a few words. */
  private static final int MAX_LINE = 1 << 20;

  private final McpJsonMapper json;
  private final InputStream in;
  private final OutputStream out;
  private final Map<Object, Disposable> requests = new ConcurrentHashMap<>();
  private @Nullable McpServerSession session;
  private volatile boolean gone;

  LineTransport(McpJsonMapper json, InputStream in, OutputStream out) {
    this.json = json;
    this.in = new BufferedInputStream(in);
    this.out = out;
  }

  /** Hands messages to the session until the client closes either stream. */
  void read() throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    int next = 0;
    while (next >= 0 && !gone) {
      next = in.read();
      if (next < 0 || next == '\n') {
        if (line.size() > MAX_LINE) {
          refuse(ErrorCodes.INVALID_REQUEST, "a message is over 1 MiB");
        } else {
          receive(line.toString(UTF_8));
        }
        line.reset();
      } else if (line.size() <= MAX_LINE) {
        line.write(next);
      }
    }
  }

  private void receive(String line) {
    if (line.isBlank()) {
      return;
    }
    JSONRPCMessage message;
    try {
      message = McpSchema.deserializeJsonRpcMessage(json, line);
    } catch (IOException _) {
      refuse(ErrorCodes.PARSE_ERROR, "a line is not a JSON object");
      return;
    } catch (RuntimeException _) {
      refuse(ErrorCodes.INVALID_REQUEST, "a line is not a JSON-RPC message");
      return;
    }
    switch (message) {
      case JSONRPCNotification note when note.method().equals("notifications/cancelled") -> {
        Object id = note.params() instanceof Map<?, ?> params ? params.get("requestId") : null;
        if (id != null) {
          // Disposing reaches the tool's thread, and keeps back the response, as MCP asks.
          requests.getOrDefault(id, Disposables.disposed()).dispose();
        }
      }
      case JSONRPCRequest request -> {
        Disposable.Swap handle = Disposables.swap();
        requests.put(request.id(), handle);
        handle.update(
            session()
                .handle(request)
                .doFinally(_ -> requests.remove(request.id(), handle))
                .onErrorComplete()
                .subscribe());
      }
      default -> session().handle(message).onErrorComplete().subscribe();
    }
  }

  /** Answers a message whose id is unknown, which the SDK's responses cannot say. */
  private void refuse(int code, String message) {
    write(
        "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":%s,\"message\":\"%s\"}}"
            .formatted(code, message));
  }

  private synchronized void write(String message) {
    try {
      out.write((message + "\n").getBytes(UTF_8));
      out.flush();
    } catch (IOException _) {
      // Nobody is left to hear an answer.
      gone = true;
      requests.values().forEach(Disposable::dispose);
    }
  }

  private McpServerSession session() {
    return Objects.requireNonNull(session);
  }

  @Override
  public void setSessionFactory(McpServerSession.Factory factory) {
    session = factory.create(this);
  }

  @Override
  public Mono<Void> sendMessage(JSONRPCMessage message) {
    return Mono.fromCallable(() -> json.writeValueAsString(message)).doOnNext(this::write).then();
  }

  @Override
  public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
    return json.convertValue(data, type);
  }

  @Override
  public Mono<Void> notifyClients(String method, Object params) {
    return session().sendNotification(method, params);
  }

  @Override
  public List<String> protocolVersions() {
    return McpServerTransportProvider.super.protocolVersions();
  }

  /** The streams are the caller's. */
  @Override
  public Mono<Void> closeGracefully() {
    return Mono.empty();
  }

  @Override
  public void close() {}
}
