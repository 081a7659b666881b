package io.lathe.agent;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.agent.ToolError.Code;
import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.NoPlanException;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import io.lathe.policy.Objective;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * Four tools with which an agent optimizes the workloads that its host has registered: {@code
 * inspect_runtime}, {@code list_workloads}, {@code optimize_workload} and {@code get_report}. Every
 * argument is a bounded number or one of a list of words. Any thread may call.
 */
public final class Toolkit implements AutoCloseable {
  private static final Duration USUAL_BUDGET = Duration.ofSeconds(15);
  private static final int MOST_DIGITS = 1000;
  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .build();

  private final Map<String, Registration> workloads;
  private final Consumer<Optimizer.Builder> settings;
  private final Optional<Device> device;
  private final Duration maxBudget;
  private final List<ToolSchema> schemas;
  private final BundleStore store;
  private final OptimizationLock slot = new OptimizationLock();
  private final ModelInspection inspection =
      new ModelInspection(slot::workload, Descriptions::ofMachine);

  private Toolkit(Builder builder) {
    workloads = new LinkedHashMap<>(builder.workloads);
    settings = builder.settings;
    device = builder.device;
    maxBudget = builder.maxBudget;
    schemas = Schemas.of(workloads.keySet(), device, maxBudget);
    store = new BundleStore(builder.folder);
    // The host's faults are told to the host now, and not to the agent later.
    workloads.keySet().forEach(name -> Bundle.checkDestination(store.bundle(name)));
    optimizer(JSON.createObjectNode(), Progress.NONE);
  }

  /** Starts a toolkit that saves each workload's bundle under its name in this folder. */
  public static Builder builder(Path folder) {
    return new Builder(folder);
  }

  /** Returns the four tools. Their schemas hold the workloads' names and the host's limits. */
  public List<ToolSchema> toolSchemas() {
    return schemas;
  }

  /** Calls a tool without hearing of its progress. */
  public ToolResult invoke(String name, String arguments) {
    return invoke(name, arguments, Progress.NONE);
  }

  /**
   * Calls a tool and waits for it. A bad call or a failure is a result, and no exception.
   * Interrupting the thread cancels an optimization, unless it is already saving its bundle.
   *
   * @param arguments a JSON object, as the language model wrote it; blank counts as empty
   */
  public ToolResult invoke(String name, String arguments, Progress progress) {
    try {
      JsonNode given = check(name, arguments);
      JsonNode answer =
          switch (name) {
            case "inspect_runtime" -> inspection.answer();
            case "list_workloads" -> list();
            case "optimize_workload" -> optimize(given, progress);
            default -> store.report(given.path("workload").asText(), given.path("detail").asText());
          };
      return new ToolResult(false, answer.toString());
    } catch (ToolError e) {
      return e.toResult();
    } catch (RuntimeException e) {
      String message = e instanceof LatheException ? e.getMessage() : "internal error: " + e;
      return new ToolError(Code.FAILED, String.valueOf(message)).toResult();
    }
  }

  /** Cancels the optimization in progress, waits for it, and refuses any more. */
  @Override
  public void close() {
    slot.close();
  }

  private JsonNode check(String name, String arguments) {
    ToolSchema tool =
        schemas.stream()
            .filter(each -> each.name().equals(name))
            .findFirst()
            .orElseThrow(
                () ->
                    new ToolError(
                        Code.UNKNOWN_TOOL,
                        "there is no tool '%s'; there are %s"
                            .formatted(name, schemas.stream().map(ToolSchema::name).toList())));
    JsonNode given;
    try {
      given = JSON.readTree(arguments.isBlank() ? "{}" : arguments);
    } catch (JsonProcessingException e) {
      throw new ToolError(
          Code.INVALID_ARGUMENTS, "the arguments are not JSON: " + e.getOriginalMessage());
    } catch (NumberFormatException _) {
      throw outOfRange();
    }
    requireModestNumbers(given);
    List<String> violations = Schemas.violations(tool.inputSchema(), given);
    if (!violations.isEmpty()) {
      throw new ToolError(Code.INVALID_ARGUMENTS, String.join("; ", violations));
    }
    return given;
  }

  /** The validator would write out every digit of 1e99999999, which takes it minutes. */
  private static void requireModestNumbers(JsonNode value) {
    if (value.isBigDecimal() && Math.abs((long) value.decimalValue().scale()) > MOST_DIGITS) {
      throw outOfRange();
    }
    value.forEach(Toolkit::requireModestNumbers);
  }

  private static ToolError outOfRange() {
    return new ToolError(Code.INVALID_ARGUMENTS, "a number's exponent is out of range");
  }

  private ObjectNode list() {
    ObjectNode answer = JSON.createObjectNode();
    ArrayNode all = answer.putArray("workloads");
    workloads.forEach(
        (name, entry) ->
            all.add(
                Descriptions.of(entry)
                    .put("optimizing", slot.workload().equals(Optional.of(name)))
                    .put("has_report", store.hasReport(name))));
    return answer;
  }

  private JsonNode optimize(JsonNode given, Progress progress) {
    String name = given.path("workload").asText();
    Registration entry = Objects.requireNonNull(workloads.get(name));
    Workload workload =
        given.has("expected_calls")
            ? entry.workload().withExpectedCalls(given.path("expected_calls").asLong())
            : entry.workload();
    if (given.path("objective").asText().equals("lifecycle")
        && workload.expectedCalls().isEmpty()) {
      throw new ToolError(Code.INVALID_ARGUMENTS, "the lifecycle objective needs expected_calls");
    }
    AtomicReference<JsonNode> answer = new AtomicReference<>();
    slot.run(
        name,
        progress,
        job -> {
          inspection.awaitEnd();
          try (Decision decision = optimizer(given, job).optimize(entry.model(), workload)) {
            job.step("Saving", 0, 1);
            job.commit();
            store.save(name, decision);
            answer.set(store.report(name, "summary"));
          } catch (NoPlanException e) {
            job.commit();
            e.reportJson().ifPresent(json -> store.saveFailure(name, json));
            throw new ToolError(Code.NO_PLAN, String.valueOf(e.getMessage()));
          }
        });
    return Objects.requireNonNull(answer.get());
  }

  private Optimizer optimizer(JsonNode given, Progress progress) {
    Optimizer.Builder builder = Optimizer.builder();
    settings.accept(builder);
    choice(given, "device", Device.class).or(() -> device).ifPresent(builder::device);
    choice(given, "objective", Objective.class).ifPresent(builder::objective);
    double usual = Math.min(USUAL_BUDGET.toMillis(), maxBudget.toMillis()) / 1e3;
    long millis = Math.round(given.path("budget_seconds").asDouble(usual) * 1e3);
    return builder.budget(Duration.ofMillis(millis)).progress(progress).build();
  }

  private static <E extends Enum<E>> Optional<E> choice(JsonNode given, String key, Class<E> type) {
    return Optional.ofNullable(given.get(key))
        .map(word -> Enum.valueOf(type, word.asText().toUpperCase(Locale.ROOT)));
  }

  /** Collects what the host allows. */
  public static final class Builder {
    private final Path folder;
    private final Map<String, Registration> workloads = new LinkedHashMap<>();
    private Consumer<Optimizer.Builder> settings = _ -> {};
    private Optional<Device> device = Optional.empty();
    private Duration maxBudget = Duration.ofMinutes(1);

    private Builder(Path folder) {
      this.folder = folder;
    }

    /**
     * Registers a workload, whose tensors must stay open as long as the toolkit.
     *
     * @param name up to 64 ASCII letters, digits, hyphens and underscores
     * @param description what the agent is told of it
     * @throws BadInputException if the name is unfit, or is another's but for its case
     */
    public Builder workload(String name, String description, Model model, Workload workload) {
      if (workloads.keySet().stream().anyMatch(name::equalsIgnoreCase)) {
        throw new BadInputException("two workloads are named '" + name + "'");
      }
      workloads.put(name, new Registration(name, description, model, workload));
      return this;
    }

    /**
     * Sets up each optimizer. An agent cannot change the tolerances, limits, providers or cache.
     * The budget and the listener are the toolkit's, and a call may choose the objective and,
     * unless {@link #device} is set, the device.
     */
    public Builder optimizer(Consumer<Optimizer.Builder> setUp) {
      this.settings = setUp;
      return this;
    }

    /** Keeps the agent to one device. */
    public Builder device(Device only) {
      this.device = Optional.of(only);
      return this;
    }

    /** Sets the longest tuning budget that the agent may ask for; the default is a minute. */
    public Builder maxBudget(Duration limit) {
      this.maxBudget = limit;
      return this;
    }

    /**
     * Returns the toolkit.
     *
     * @throws BadInputException if there is no workload, a setting is at fault, or something else
     *     is where a bundle would go
     */
    public Toolkit build() {
      if (workloads.isEmpty()) {
        throw new BadInputException("a toolkit needs at least one workload");
      }
      if (maxBudget.isNegative()) {
        throw new BadInputException("the longest budget cannot be negative");
      }
      return new Toolkit(this);
    }
  }
}
