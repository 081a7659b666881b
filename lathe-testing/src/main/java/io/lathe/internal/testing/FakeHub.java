package io.lathe.internal.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The Hugging Face Hub's API for models, on loopback. As on the Hub, lists come in pages, and large
 * files are redirected to a second server. Here a file is large unless it ends in {@code .json}.
 */
public final class FakeHub implements AutoCloseable {
  private static final int PAGE = 2;
  private static final Pattern API = Pattern.compile("/api/models/([^/]+/[^/]+)/(\\w+)/(.+)");
  private static final Pattern RESOLVE = Pattern.compile("/([^/]+/[^/]+)/resolve/([^/]+)/(.+)");

  /** What a server was asked. A header that was not sent is empty. */
  public record Request(String target, String authorization, String range) {}

  /** An answer, which a test may alter on its way out. */
  public static final class Reply {
    private final int status;
    private final Map<String, String> headers = new HashMap<>();
    private byte[] body;
    private int sent = Integer.MAX_VALUE;
    private boolean stalls;

    public Reply(int status, byte[] body) {
      this.status = status;
      this.body = body.clone();
    }

    public static Reply of(int status) {
      return new Reply(status, new byte[0]);
    }

    public Reply with(String header, String value) {
      headers.put(header, value);
      return this;
    }

    public Reply replacing(String regex, String replacement) {
      body = new String(body, UTF_8).replaceAll(regex, replacement).getBytes(UTF_8);
      return this;
    }

    public Reply damaged() {
      body[body.length - 1] ^= 1;
      return this;
    }

    public Reply cutAfter(int bytes) {
      sent = bytes;
      return this;
    }

    public Reply stalledAfter(int bytes) {
      stalls = true;
      return cutAfter(bytes);
    }
  }

  private record Fault(String part, AtomicInteger left, UnaryOperator<Reply> change) {}

  private final Map<String, Map<String, String>> refs = new ConcurrentSkipListMap<>();
  private final Map<String, Map<String, byte[]>> commits = new ConcurrentHashMap<>();
  private final Map<String, byte[]> blobs = new ConcurrentHashMap<>();
  private final List<Fault> faults = new CopyOnWriteArrayList<>();
  private final List<Request> requests = new CopyOnWriteArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final HttpServer hub = start();
  private final HttpServer storage = start();

  public String endpoint() {
    return address(hub);
  }

  public String storage() {
    return address(storage);
  }

  /** Returns the variables of a user of this Hub, in a map that may be changed. */
  public Map<String, String> environment(Path home) {
    return new HashMap<>(Map.of("HF_ENDPOINT", endpoint(), "HF_HOME", home.toString()));
  }

  /** Moves a branch to a new commit of these files, and returns it. */
  public String push(String repository, String branch, Map<String, byte[]> files) {
    String commit = hash("SHA-1", "commit " + commits.size(), new byte[0]);
    commits.put(commit, new TreeMap<>(files));
    files.forEach((path, bytes) -> blobs.put(etag(path, bytes), bytes));
    refs.computeIfAbsent(repository, _ -> new ConcurrentHashMap<>())
        .putAll(Map.of(branch, commit, commit, commit));
    return commit;
  }

  /** Alters the next replies to requests whose address holds {@code part}. */
  public void alter(String part, int times, UnaryOperator<Reply> change) {
    faults.add(new Fault(part, new AtomicInteger(times), change));
  }

  /** Returns the requests so far whose address holds {@code part}. */
  public List<Request> requests(String part) {
    return requests.stream().filter(request -> request.target.contains(part)).toList();
  }

  @Override
  public void close() {
    threads.shutdownNow();
    hub.stop(0);
    storage.stop(0);
  }

  private HttpServer start() {
    try {
      HttpServer server =
          HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
      server.setExecutor(threads);
      server.createContext("/", exchange -> serve(address(server), exchange));
      server.start();
      return server;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String address(HttpServer server) {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  private void serve(String server, HttpExchange exchange) throws IOException {
    Request request =
        new Request(
            server + exchange.getRequestURI(),
            Objects.toString(exchange.getRequestHeaders().getFirst("Authorization"), ""),
            Objects.toString(exchange.getRequestHeaders().getFirst("Range"), ""));
    requests.add(request);
    Reply reply = answer(exchange, request);
    for (Fault fault : faults) {
      if (request.target.contains(fault.part) && fault.left.getAndDecrement() > 0) {
        reply = fault.change.apply(reply);
        break;
      }
    }
    reply.headers.forEach(exchange.getResponseHeaders()::set);
    // Spares each request the 40 ms that Nagle's algorithm costs on a connection that is reused.
    exchange.getResponseHeaders().set("Connection", "close");
    try (exchange) {
      if (exchange.getRequestMethod().equals("HEAD") || reply.body.length == 0) {
        exchange.getResponseHeaders().set("Content-Length", String.valueOf(reply.body.length));
        exchange.sendResponseHeaders(reply.status, -1);
        return;
      }
      exchange.sendResponseHeaders(reply.status, reply.body.length);
      exchange.getResponseBody().write(reply.body, 0, Math.min(reply.sent, reply.body.length));
      exchange.getResponseBody().flush();
      if (reply.stalls) {
        Thread.sleep(Long.MAX_VALUE);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  private Reply answer(HttpExchange exchange, Request request) {
    String path = exchange.getRequestURI().getPath();
    Map<String, String> query = new HashMap<>();
    for (String pair :
        Objects.toString(exchange.getRequestURI().getRawQuery(), "").split("&", -1)) {
      query.put(
          pair.replaceFirst("=.*", ""), URLDecoder.decode(pair.replaceFirst(".*=", ""), UTF_8));
    }
    if (path.startsWith("/blob/")) {
      return content(Objects.requireNonNull(blobs.get(path.substring(6))), request);
    }
    if (path.equals("/api/models")) {
      List<String> found =
          refs.keySet().stream()
              .filter(name -> name.contains(query.getOrDefault("search", "")))
              .map(name -> about(name, ""))
              .toList();
      return page(found, request, query);
    }
    Matcher api = API.matcher(path);
    Matcher resolve = RESOLVE.matcher(path);
    boolean isApi = api.matches();
    Map<String, String> revisions =
        isApi || resolve.matches() ? refs.get((isApi ? api : resolve).group(1)) : null;
    if (revisions == null) {
      return Reply.of(401).with("X-Error-Message", "Invalid username or password.");
    }
    String commit = revisions.get(isApi ? api.group(3) : resolve.group(2));
    if (commit == null) {
      return Reply.of(404).with("X-Error-Code", "RevisionNotFound");
    }
    Map<String, byte[]> files = Objects.requireNonNull(commits.get(commit));
    if (!isApi) {
      return file(resolve.group(3), files, request).with("X-Repo-Commit", commit);
    }
    return api.group(2).equals("tree")
        ? page(files.entrySet().stream().map(FakeHub::entry).toList(), request, query)
        : new Reply(200, about(api.group(1), commit).getBytes(UTF_8));
  }

  private Reply file(String path, Map<String, byte[]> files, Request request) {
    byte[] bytes = files.get(path);
    if (bytes == null) {
      return Reply.of(404).with("X-Error-Code", "EntryNotFound");
    }
    String etag = etag(path, bytes);
    return isLarge(path)
        ? Reply.of(302)
            .with("Location", storage() + "/blob/" + etag + "?signature=secret")
            .with("X-Linked-Etag", '"' + etag + '"')
            .with("X-Linked-Size", String.valueOf(bytes.length))
        : content(bytes, request).with("ETag", '"' + etag + '"');
  }

  private static Reply content(byte[] bytes, Request request) {
    if (request.range.isEmpty()) {
      return new Reply(200, bytes);
    }
    int from = Integer.parseInt(request.range.replaceAll("\\D", ""));
    return new Reply(206, Arrays.copyOfRange(bytes, from, bytes.length))
        .with("Content-Range", "bytes %s-%s/%s".formatted(from, bytes.length - 1, bytes.length));
  }

  private static Reply page(List<String> items, Request request, Map<String, String> query) {
    int from = Integer.parseInt(query.getOrDefault("cursor", "0"));
    String json = items.stream().skip(from).limit(PAGE).collect(joining(",", "[", "]"));
    Reply reply = new Reply(200, json.getBytes(UTF_8));
    String next = request.target.replaceFirst("&cursor=.*", "") + "&cursor=" + (from + PAGE);
    return from + PAGE < items.size() ? reply.with("Link", "<" + next + ">; rel=\"next\"") : reply;
  }

  private static String about(String repository, String commit) {
    return """
    {"id": "%s", "sha": "%s", "gated": false, "pipeline_tag": "image-classification",
     "tags": ["onnx", "license:mit"], "downloads": 1234567, "likes": 8}"""
        .formatted(repository, commit);
  }

  private static String entry(Map.Entry<String, byte[]> file) {
    String stored =
        "\"oid\": \"%s\", \"size\": %s"
            .formatted(etag(file.getKey(), file.getValue()), file.getValue().length);
    String pointer =
        "\"oid\": \"%s\", \"size\": %s".formatted("0".repeat(40), file.getValue().length);
    return "{\"type\": \"file\", \"path\": \"%s\", %s}"
        .formatted(
            file.getKey(),
            isLarge(file.getKey()) ? pointer + ", \"lfs\": {" + stored + "}" : stored);
  }

  private static boolean isLarge(String path) {
    return !path.endsWith(".json");
  }

  private static String etag(String path, byte[] bytes) {
    return isLarge(path)
        ? hash("SHA-256", "", bytes)
        : hash("SHA-1", "blob " + bytes.length + "\0", bytes);
  }

  private static String hash(String algorithm, String header, byte[] bytes) {
    try {
      MessageDigest digest = MessageDigest.getInstance(algorithm);
      digest.update(header.getBytes(UTF_8));
      return HexFormat.of().formatHex(digest.digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }
}
