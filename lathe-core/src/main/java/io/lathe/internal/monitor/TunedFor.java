package io.lathe.internal.monitor;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.routing.CallRange;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Quantiles;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The traffic that a bundle was tuned for, and its times then. It comes from those fields of the
 * report that every schema has, so it needs no optimizer and works for a bundle of any age.
 *
 * @param cases each with shapes of its own; empty if nothing is known
 */
public record TunedFor(List<TunedCase> cases, boolean onGpu) {
  public static final TunedFor UNKNOWN = new TunedFor(List.of(), false);

  private static final String REPORT = "report.json";
  private static final long MAX_BYTES = 256L << 20;
  private static final Pattern TYPE = Pattern.compile("\\w+\\[(\\d+(?:,\\d+)*)?]");

  /**
   * Calls of one set of shapes, or within ranges.
   *
   * @param shapes those of a typical call
   * @param share of all calls
   * @param medianMs of serial calls; null if the case was not timed
   */
  public record TunedCase(
      String name,
      Map<String, Shape> shapes,
      double share,
      @Nullable Double medianMs,
      CallRange range) {
    public TunedCase(
        String name, Map<String, Shape> shapes, double share, @Nullable Double medianMs) {
      this(name, shapes, share, medianMs, CallRange.of(shapes));
    }

    /** A live call does not say which of two such cases it is, so it may be as slow as either. */
    private TunedCase plus(TunedCase other) {
      Double slower =
          medianMs == null || other.medianMs == null ? null : Math.max(medianMs, other.medianMs);
      return new TunedCase(name + "+" + other.name, shapes, share + other.share, slower, range);
    }
  }

  /**
   * Reads a bundle's report. A deployment may leave that out, so a report that cannot be used is no
   * error: {@code unknown} hears why.
   *
   * @throws BadInputException if the folder is not a bundle
   */
  public static TunedFor read(Path bundle, Consumer<String> unknown) {
    Manifest manifest = Manifest.read(bundle);
    Path file = bundle.resolve(REPORT);
    String why;
    try {
      if (!Files.isRegularFile(file)) {
        why = "it has no " + REPORT;
      } else if (Files.size(file) > MAX_BYTES) {
        why = "its " + REPORT + " is over the limit of 256 MiB";
      } else if (manifest.changedDocuments(bundle).contains(REPORT)) {
        why = "its " + REPORT + " is not the one that was saved with the plan";
      } else {
        return of(Json.read(file, JsonNode.class), manifest.provider());
      }
    } catch (IOException | BadInputException | NumberFormatException e) {
      why = "its " + REPORT + " cannot be used: " + e.getMessage();
    }
    unknown.accept("what the bundle was tuned for is not known, as " + why);
    return UNKNOWN;
  }

  private static TunedFor of(JsonNode report, String provider) {
    if (!report.path("selected").asText().equals(provider)) {
      throw new BadInputException("it does not select the bundle's plan, " + provider);
    }
    JsonNode row = named(report.path("candidates"), provider);
    JsonNode workload = report.path("workload");
    double total = workload.valueStream().mapToDouble(each -> each.path("weight").asDouble()).sum();
    if (!(total > 0 && Double.isFinite(total))) {
      throw new BadInputException("it has no workload");
    }
    Map<CallRange, TunedCase> cases = new LinkedHashMap<>();
    for (JsonNode each : workload) {
      String name = each.path("name").asText();
      Map<String, Shape> shapes = new LinkedHashMap<>();
      each.path("inputs").forEachEntry((input, type) -> shapes.put(input, shape(type.asText())));
      Double median = median(named(row.path("cases"), name).path("samples_ms"));
      Map<String, String> ranges = new LinkedHashMap<>();
      each.path("ranges").forEachEntry((input, range) -> ranges.put(input, range.asText()));
      shapes.remove(SeededNoise.SEED);
      ranges.remove(SeededNoise.SEED);
      CallRange range = ranges.isEmpty() ? CallRange.of(shapes) : CallRange.parse(ranges);
      cases.merge(
          range,
          new TunedCase(name, shapes, each.path("weight").asDouble() / total, median, range),
          TunedCase::plus);
    }
    return new TunedFor(List.copyOf(cases.values()), row.path("device").asText().equals("cuda"));
  }

  private static JsonNode named(JsonNode list, String name) {
    return list.valueStream()
        .filter(each -> each.path("name").asText().equals(name))
        .findFirst()
        .orElseGet(() -> list.path(-1));
  }

  private static Shape shape(String type) {
    Matcher matcher = TYPE.matcher(type);
    if (!matcher.matches()) {
      throw new BadInputException("'" + type + "' is not a tensor's type");
    }
    return Shape.of(
        Stream.ofNullable(matcher.group(1))
            .flatMap(sizes -> Arrays.stream(sizes.split(",", -1)))
            .mapToLong(Long::parseLong)
            .toArray());
  }

  private static @Nullable Double median(JsonNode samples) {
    double[] times =
        samples.valueStream().mapToDouble(JsonNode::asDouble).filter(t -> t > 0).toArray();
    return times.length == 0 ? null : Quantiles.of(DoubleStream.of(times), 0.5);
  }
}
