package io.lathe.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.util.Json;
import io.lathe.internal.workload.Goal;
import io.lathe.plan.Precision;
import io.lathe.policy.Objective;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The kinds of report that every rendering must cope with. Each is made once. */
public enum Scenario {
  ONE_CANDIDATE(Scenario::one),
  TEN_CANDIDATES(Scenario::ten),
  ROUTED_TWENTY_CASES(Scenario::routed),
  NO_WINNER(Scenario::noWinner),
  NOTHING_RAN(Scenario::nothingRan),
  CACHE_HIT(() -> pair().decideAndHitTheCache()),
  HOSTILE(Scenario::hostile),
  /** Measured times of the demo's model, without most of the optional fields. */
  STORED(Scenario::stored);

  public static final String MARKUP =
      "</title></svg>\"'><script>window.ran=1</script><img src=x onerror=window.ran=1>{{x}}";
  public static final String TEX = "[1]*\\input{none}}{$&#%_^~|<>\"`--";
  public static final String FORMULA = "=1+1,\"a\";\nb";
  public static final String FOREIGN = "größe-ñ-α-Привет-模型-😀";
  public static final String CONTROL = "\033[2J\u202eevil\0";
  public static final String LONG = "W".repeat(150) + "/layer.".repeat(20);

  @SuppressWarnings("ImmutableEnumChecker") // Stateless.
  private final Supplier<String> maker;

  @SuppressWarnings("ImmutableEnumChecker") // Only ever gets the one value.
  private String json;

  Scenario(Supplier<String> maker) {
    this.maker = maker;
  }

  public synchronized String json() {
    if (json == null) {
      json = maker.get();
    }
    return json;
  }

  public Report report() {
    return parse(json(), Report.class);
  }

  /** Returns the report with every call made ten times, which is enough for a P99. */
  public Report withMoreCalls() {
    return parse(
        edited(
            tree -> {
              for (JsonNode samples : tree.get("candidates").findValues("samples_ms")) {
                Collections.nCopies(9, samples.<ArrayNode>deepCopy())
                    .forEach(((ArrayNode) samples)::addAll);
              }
            }),
        Report.class);
  }

  public String edited(Consumer<ObjectNode> edit) {
    return edit(json(), edit);
  }

  /** Saves the report in a folder, and reads it back as a user's file. */
  public ReportFile saved(Path folder) throws IOException {
    return ReportFile.read(Files.writeString(folder.resolve(name() + ".json"), json()));
  }

  public static <T> T parse(String json, Class<T> type) {
    try {
      return Json.parse(json.getBytes(UTF_8), type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String edit(String json, Consumer<ObjectNode> edit) {
    ObjectNode tree = parse(json, ObjectNode.class);
    edit.accept(tree);
    return Json.write(tree);
  }

  private static String one() {
    Field field = new Field("y");
    field.traffic("default", 1);
    field.plan("stock", 2, 0, 0.1).error = 0;
    return field.decide();
  }

  private static Field pair() {
    Field field = new Field("y");
    field.traffic("small", 80);
    field.traffic("large", 20);
    field.plan("stock", 0, 4, 0.1);
    field.plan("ours", 0, 2, 12);
    return field;
  }

  private static String ten() {
    Field field = new Field("y");
    field.traffic("default", 1);
    field.goal = new Goal(Objective.LIFECYCLE, null, Duration.ofSeconds(60), null, null, null);
    field.plan("stock", 4, 0, 0.2);
    field.plan("tuned", 3.4, 0, 6);
    field.plan("fused", 3.9, 0, 1);
    field.plan("naive", 19, 0, 0.01);
    field.plan("graph", 2.6, 0, 2.5);
    Field.Simulated half = field.plan("half-precision", 1.5, 0, 15);
    half.precision = Precision.FP16;
    half.error = 1e-3f;
    field.plan("exhaustive", 1.3, 0, 300);
    field.plan("wrong", 1, 0, 1).error = 0.03f;
    field.plan("partial", 1, 0, 1).obstacle = new UnsupportedModelException("no kernel for Relu");
    field.plan("absent", 1, 0, 1).obstacle =
        new UnavailableException("libacme.so was not found. Install it.");
    return edit(
        field.decide(),
        tree -> decline(tree, "fold-batch-norm", "stem.bn", "its input has another reader"));
  }

  private static String routed() {
    Field field = new Field("y");
    for (int batch = 1; batch <= 20; batch++) {
      field.traffic("b" + batch, 21 - batch);
    }
    field.plan("stock", 3, 2, 0.1);
    field.plan("small-batches", 1, 1.6, 3);
    field.plan("large-batches", 8, 0.5, 9);
    return field.decide();
  }

  private static String noWinner() {
    Field field = pair();
    field.goal = new Goal(Objective.P99, null, null, null, null, Duration.ofMillis(3));
    return field.decide();
  }

  private static String nothingRan() {
    Field field = new Field("y");
    field.traffic("default", 1);
    field.plan("stock", 1, 0, 0).obstacle = new UnavailableException("libacme.so was not found");
    return field.decide();
  }

  private static String hostile() {
    List<String> names = List.of(TEX, MARKUP, FORMULA, FOREIGN, CONTROL, LONG);
    Field field = new Field(MARKUP);
    for (String name : names) {
      field.traffic(name, 1);
      field.plan(name, name.equals(LONG) ? 10 : 20, 1, 1).error = name.equals(CONTROL) ? 1 : 0;
    }
    field.plan("broken", 1, 0, 1).obstacle = new IllegalStateException(String.join("\n", names));
    return edit(
        field.decide(),
        tree -> {
          tree.put("model", MARKUP + TEX + FOREIGN);
          tree.withObject("environment").put("cpu", TEX + MARKUP).put(MARKUP, CONTROL);
          for (String name : names) {
            tree.withArray("warnings").add(name);
            tree.withArray("notes").add(name);
            decline(tree, name, name, name);
          }
        });
  }

  private static void decline(ObjectNode tree, String rule, String node, String reason) {
    tree.withArray("/rewrites/declined")
        .addObject()
        .put("rule", rule)
        .put("node", node)
        .put("reason", reason);
  }

  private static String stored() {
    try (InputStream in = Scenario.class.getResourceAsStream("stored/report.json")) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
