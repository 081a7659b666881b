package io.lathe.internal.kernel.tune;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;

/** Entries as lines of JSON. It streams, as data binding takes longer to start than this to end. */
final class RecordFormat {
  private static final int VERSION = 1;
  private static final String VERSION_FIELD = "lathe_tuning";
  private static final String START = "{\"" + VERSION_FIELD + "\":";
  private static final JsonFactory JSON = new JsonFactory();

  private RecordFormat() {}

  static String write(Entry entry) {
    StringWriter text = new StringWriter();
    try (JsonGenerator out = JSON.createGenerator(text)) {
      out.writeStartObject();
      out.writeNumberField(VERSION_FIELD, VERSION);
      out.writeStringField("machine", entry.machine());
      out.writeStringField("key", entry.key());
      out.writeNumberField("at", entry.at());
      switch (entry) {
        case Entry.Ended ended -> out.writeStringField("ended", ended.search());
        case Entry.Tried tried -> write(out, tried);
      }
      out.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text + "\n";
  }

  private static void write(JsonGenerator out, Entry.Tried tried) throws IOException {
    Choice choice = tried.choice();
    out.writeStringField("variant", choice.id());
    if (tried.trial().micros() != null) {
      write(out, "micros", tried.trial().micros());
    } else {
      out.writeStringField("problem", tried.trial().problem());
    }
    out.writeStringField("family", choice.family());
    out.writeStringField("revision", choice.revision());
    out.writeNumberField("rank", tried.rank());
    out.writeNumberField("space", tried.space());
    write(out, "estimate", choice.estimate());
    write(out, "knobs", choice.knobs());
    write(out, "derived", choice.derived());
    out.writeStringField("pattern", tried.task().pattern());
    out.writeStringField("task", tried.task().description());
    out.writeNumberField("count", tried.task().count());
    write(out, "share", tried.task().share());
    write(out, "facts", tried.task().facts());
  }

  private static void write(JsonGenerator out, String name, Map<String, Double> values)
      throws IOException {
    out.writeObjectFieldStart(name);
    for (Map.Entry<String, Double> each : values.entrySet()) {
      write(out, each.getKey(), each.getValue());
    }
    out.writeEndObject();
  }

  private static void write(JsonGenerator out, String name, double value) throws IOException {
    if (!Double.isFinite(value)) {
      out.writeNullField(name);
    } else if (value == Math.rint(value) && Math.abs(value) < 1e15) {
      out.writeNumberField(name, (long) value);
    } else {
      out.writeNumberField(name, value);
    }
  }

  /**
   * Returns the records in a line, whole or not. There are several where a write was cut short, or
   * a file without a last line break was joined to another. JSON escapes a quote within a string,
   * so no text can pass for the start of a record.
   */
  static List<String> split(String line) {
    int last = line.lastIndexOf(START);
    if (last <= 0) {
      return last < 0 ? List.of() : List.of(line);
    }
    return Arrays.stream(line.split("(?=\\Q" + START + "\\E)"))
        .filter(part -> part.startsWith(START))
        .toList();
  }

  /** Returns whether text is what a write of a record leaves that is cut short at once. */
  static boolean isStub(String text) {
    return START.startsWith(text);
  }

  /** Returns whether a record is in a format that another release of Lathe writes. */
  static boolean isForeign(String record) {
    return !record.startsWith(START + VERSION + ",") && record.endsWith("}");
  }

  /** Returns nothing for a record that is damaged or foreign. */
  static Optional<Entry> read(String record) {
    Fields fields = new Fields();
    try (JsonParser in = JSON.createParser(record)) {
      in.nextToken();
      for (String name = in.nextFieldName(); name != null; name = in.nextFieldName()) {
        JsonToken token = in.nextToken();
        if (token == JsonToken.START_OBJECT) {
          fields.maps.put(name, readNumbers(in));
        } else if (token == JsonToken.VALUE_STRING) {
          fields.texts.put(name, in.getText());
        } else if (token.isNumeric()) {
          fields.numbers.put(name, in.getDoubleValue());
        } else {
          in.skipChildren();
        }
      }
      return fields.number(VERSION_FIELD) == VERSION
          ? Optional.of(fields.entry())
          : Optional.empty();
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  private static SequencedMap<String, Double> readNumbers(JsonParser in) throws IOException {
    SequencedMap<String, Double> values = new LinkedHashMap<>();
    for (String name = in.nextFieldName(); name != null; name = in.nextFieldName()) {
      values.put(name, in.nextToken() == JsonToken.VALUE_NULL ? Double.NaN : in.getDoubleValue());
    }
    return values;
  }

  private static final class Fields {
    final Map<String, String> texts = new HashMap<>();
    final Map<String, Double> numbers = new HashMap<>();
    final Map<String, SequencedMap<String, Double>> maps = new HashMap<>();

    Entry entry() throws IOException {
      String machine = need(texts, "machine");
      String key = need(texts, "key");
      long at = (long) number("at");
      if (texts.containsKey("ended")) {
        return new Entry.Ended(machine, at, key, need(texts, "ended"));
      }
      String id = need(texts, "variant");
      double micros = number("micros");
      return new Entry.Tried(
          machine,
          at,
          new Problem(
              key,
              need(texts, "pattern"),
              need(texts, "task"),
              (int) number("count"),
              need(maps, "facts"),
              number("share"),
              List.of()),
          new Choice(
              id,
              need(texts, "family"),
              need(texts, "revision"),
              need(maps, "knobs"),
              need(maps, "derived"),
              number("estimate")),
          (int) number("rank"),
          (int) number("space"),
          micros >= 0 && Double.isFinite(micros)
              ? Trial.timed(id, micros)
              : Trial.failed(id, need(texts, "problem")));
    }

    double number(String name) {
      return numbers.getOrDefault(name, Double.NaN);
    }

    private static <T> T need(Map<String, T> values, String name) throws IOException {
      T value = values.get(name);
      if (value == null) {
        throw new IOException("a record lacks " + name);
      }
      return value;
    }
  }
}
