package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.EditDistance;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/**
 * A value in a YAML or JSON file, which knows its line. Scalars stay as they were typed, so that
 * the reader decides what is a number, and a name such as {@code 007} or {@code no} is kept.
 *
 * @param label what messages call the value
 */
record Yaml(Path file, String label, Node node) {
  private static final int MAX_BYTES = 2 << 20;
  private static final Pattern INVISIBLE = Pattern.compile("[\\p{Cf}\\p{Cc}]");

  /**
   * Reads a file. Text pasted from a page or a chat has no-break spaces, which YAML takes for
   * letters, so if it makes no sense as it is, they count as spaces.
   */
  static <T> T read(Path file, Function<Yaml, T> reader) {
    String typed = contents(file);
    try {
      return reader.apply(parse(file, typed));
    } catch (BadInputException e) {
      String plain = typed.replaceAll("\\p{Zs}", " ");
      if (plain.equals(typed)) {
        throw e;
      }
      return reader.apply(parse(file, plain));
    }
  }

  private static Yaml parse(Path file, String text) {
    try {
      LoadSettings settings = LoadSettings.builder().setLabel(file.toString()).build();
      Node root =
          new Compose(settings)
              .composeString(text)
              .orElseThrow(() -> new BadInputException(file + " is empty"));
      return new Yaml(file, "the file", root);
    } catch (MarkedYamlEngineException e) {
      String context = e.getContext() == null ? "" : " " + e.getContext();
      throw new BadInputException(
          place(file, e.getProblemMark()) + "not valid YAML or JSON: " + e.getProblem() + context,
          e);
    } catch (YamlEngineException e) {
      throw new BadInputException(file + " is not valid YAML or JSON: " + e.getMessage(), e);
    }
  }

  private static String contents(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw new BadInputException(file + " is over 2 MiB, too large for a workload file");
      }
      String text = UserFiles.text(bytes);
      if (text.contains("\ufffd")) {
        throw new BadInputException(file + " is not text in UTF-8 or UTF-16: save it as UTF-8");
      }
      // JSON may have tabs and lines of comment, which YAML refuses, and none inside its strings.
      String json = text.replaceAll("(?md)^\\h*//.*$", "").replace('\t', ' ');
      return json.stripLeading().startsWith("{") ? json : text;
    } catch (IOException e) {
      throw new BadInputException("cannot read " + file + ": " + UserFiles.reason(e), e);
    }
  }

  private static String place(Path file, Optional<Mark> mark) {
    return file + mark.map(at -> ", line " + (at.getLine() + 1)).orElse("") + ": ";
  }

  BadInputException fault(String message) {
    return new BadInputException(place(file, node.getStartMark()) + message);
  }

  /** Makes something of this value, and adds the line to a refusal. */
  <T> T locate(Supplier<T> maker) {
    try {
      return maker.get();
    } catch (BadInputException e) {
      throw fault(String.valueOf(e.getMessage()));
    }
  }

  boolean isList() {
    return node instanceof SequenceNode;
  }

  /** Whether the value is left out, as by {@code key:} or JSON's null. */
  boolean isNull() {
    return node instanceof ScalarNode scalar
        && scalar.isPlain()
        && scalar.getValue().matches("|~|null");
  }

  String text() {
    if (!(node instanceof ScalarNode scalar)) {
      throw fault(label + " must be a single value");
    }
    if (scalar.getValue().isBlank()) {
      throw fault(label + " has no value");
    }
    return scalar.getValue();
  }

  List<Yaml> items(String itemLabel) {
    if (!(node instanceof SequenceNode sequence)) {
      throw fault(label + " must be a list");
    }
    return sequence.getValue().stream().map(item -> new Yaml(file, itemLabel, item)).toList();
  }

  /** Returns a mapping's values by key, in the file's order. */
  Map<String, Yaml> entries() {
    Map<String, Yaml> entries = new LinkedHashMap<>();
    for (NodeTuple tuple : tuples()) {
      Yaml key = key(tuple);
      String label = "'" + key.text() + "'";
      if (entries.put(key.text(), new Yaml(file, label, tuple.getValueNode())) != null) {
        throw key.fault("the key " + label + " is given twice");
      }
    }
    return entries;
  }

  /** Returns a mapping that may have only these keys. */
  Map<String, Yaml> fields(List<String> known) {
    for (NodeTuple tuple : tuples()) {
      String typed = key(tuple).text();
      if (!known.contains(typed)) {
        String nearest =
            Collections.min(
                known,
                Comparator.comparingInt(
                    k -> EditDistance.withoutReplacements(words(typed), words(k))));
        throw key(tuple)
            .fault(
                "unknown key '%s'; the nearest is '%s', and %s takes %s"
                    .formatted(visible(typed), nearest, label, String.join(", ", known)));
      }
    }
    return entries();
  }

  /** Spells out the characters that would make a wrong key look right. */
  private static String visible(String key) {
    return INVISIBLE
        .matcher(key)
        .replaceAll(match -> "<U+%04X>".formatted(match.group().codePointAt(0)));
  }

  private Yaml key(NodeTuple tuple) {
    return new Yaml(file, "a key", tuple.getKeyNode());
  }

  private List<NodeTuple> tuples() {
    if (!(node instanceof MappingNode mapping)) {
      throw fault(label + " must hold keys and values, written as 'key: value'");
    }
    return mapping.getValue();
  }

  /** Sorts a key's words, so that neither their order nor their case counts as a difference. */
  private static String words(String key) {
    return String.join(
        "", Arrays.stream(key.toLowerCase(Locale.ROOT).split("[_ -]", -1)).sorted().toList());
  }
}
