package io.lathe.internal.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.module.SimpleModule;
import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.markup.Markup;
import io.lathe.internal.report.Report;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Sha256;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/**
 * The interactive graph, as one file. Its data is JSON that no name can break out of, and its
 * policy lets the browser run our one script and fetch nothing.
 */
public final class GraphPage {
  private static final String D3 = "/META-INF/resources/webjars/d3/7.9.0/";
  private static final List<String> SCRIPTS =
      List.of(D3 + "dist/d3.min.js", "state.js", "canvas.js", "panel.js", "controls.js");

  /** What was measured may be a graph between two of those shown, so names need not all match. */
  private static final double LIKENESS = 0.5;

  private static final ObjectMapper JSON =
      new ObjectMapper()
          .registerModule(new SimpleModule().addSerializer(String.class, new Printable()));

  /** A way to colour the boxes, with a note for each stage. */
  record Colouring(String title, String kind, List<String> notes) {}

  record Data(List<List<String>> facts, List<Colouring> measures, List<StageView.Drawn> stages) {}

  /** Keeps a name from reversing or hiding the text around it. */
  private static final class Printable extends JsonSerializer<String> {
    @Override
    public void serialize(String text, JsonGenerator out, SerializerProvider unused)
        throws IOException {
      out.writeString(Table.printable(text));
    }
  }

  private final List<StageView> sheets = new ArrayList<>();
  private final List<Colouring> colourings = new ArrayList<>();

  /** Starts a page, given the modules of the first stage's nodes. */
  public GraphPage(List<GraphStage> stages, Map<String, List<String>> modules) {
    for (GraphStage stage : stages) {
      sheets.add(sheets.isEmpty() ? StageView.first(stage, modules) : sheets.getLast().next(stage));
    }
    // These are the first two figures of each unit.
    counted("FLOPs", "Counted from the shapes, with two for a multiply-add.");
    counted("Parameters", "A weight that several nodes read counts at the first.");
  }

  private void counted(String title, String note) {
    colourings.add(new Colouring(title, "count", Collections.nCopies(sheets.size(), note)));
  }

  /** Adds a file's colours, unless it was measured on another model. */
  public void colour(MeasureFile file) {
    if (sheets.stream().noneMatch(sheet -> sheet.likeness(file.nodes()) >= LIKENESS)) {
      throw new BadInputException(
          file.path() + " is of another model: most of the names of the nodes differ");
    }
    file.measures().forEach(this::colour);
  }

  public void colour(NodeMeasure measure) {
    List<String> notes = new ArrayList<>();
    sheets.forEach(sheet -> notes.add(sheet.add(measure)));
    colourings.add(new Colouring(measure.title(), Report.label(measure.kind()), notes));
  }

  /** Returns the page. Each fact is a name and its value. */
  public String html(String name, List<List<String>> facts) {
    try {
      Data data = new Data(facts, colourings, sheets.stream().map(StageView::draw).toList());
      StringBuilder script = new StringBuilder("/* D3: " + resource(D3 + "LICENSE") + "*/\n");
      for (String file : SCRIPTS) {
        // A browser hashes the script with its line ends made plain.
        script.append(resource(file).replace("\r\n", "\n")).append('\n');
      }
      byte[] hash = HexFormat.of().parseHex(Sha256.of(script.toString().getBytes(UTF_8)));
      return Markup.fill(
          GraphPage.class,
          "graph.mustache",
          Map.of(
              "name",
              name,
              "style",
              resource("graph.css"),
              "script",
              script,
              "scriptHash",
              "sha256-" + Base64.getEncoder().encodeToString(hash),
              "data",
              JSON.writeValueAsString(data).replace("<", "\\u003c")));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String resource(String name) {
    return Resources.text(GraphPage.class, name);
  }
}
