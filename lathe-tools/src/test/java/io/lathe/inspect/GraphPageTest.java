package io.lathe.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.report.page.Browser;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The page in a real browser, driven by real mouse and key events. */
@Tag("chromium")
class GraphPageTest {
  private static final int CTRL = 2;

  @TempDir static Path scratch;
  private static Browser browser;

  @BeforeAll
  static void start() throws Exception {
    browser = new Browser(scratch);
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", 1300, "height", 800, "deviceScaleFactor", 1, "mobile", false));
  }

  @AfterAll
  static void stop() {
    if (browser != null) {
      browser.close();
    }
  }

  @Test
  void aUserFindsANodeAndFollowsItIntoItsKernel() throws Exception {
    open(Inspection.of(Networks.dense(4, 10)), "dense");
    assertThat(texts(".box .title")).contains("block0", "block3").doesNotContain("Conv");

    click(box("block1"), 2);
    assertThat(texts(".box.found .title")).contains("block1.layer0").doesNotContain("block1");

    click("document.querySelector('#search')", 1);
    browser.call("Input.insertText", Map.of("text", "BLOCK2 layer5 batchnorm"));
    assertThat(texts("#panel h2")).containsExactly("1 match");
    key("Enter");
    assertThat(texts(".box.chosen .title")).containsExactly("BatchNorm");
    assertThat(number("document.querySelectorAll('.box').length")).isLessThan(30);

    click(box("Conv"), 1);
    assertThat(texts("#panel td"))
        .containsSequence("kernel_shape", "[1, 1]")
        .contains("float32[1,8,4,4]");
    key("ArrowDown");
    assertThat(texts("#panel h3")).contains("Fused into, in “Rewritten”");

    click("document.querySelector('#stages button:last-child')", 1);
    assertThat(texts(".box.chosen .title")).containsExactly("Conv + Relu");
    key("Escape");
    assertThat(texts("#panel td")).containsSequence("Conv + Relu → Conv + Relu", "40");

    double scale = number("transform().k");
    double top = number("transform().y");
    wheel(0);
    assertThat(number("transform().y")).isLessThan(top);
    assertThat(number("transform().k")).isEqualTo(scale);
    wheel(CTRL);
    assertThat(number("transform().k")).isLessThan(scale);
    click("document.querySelector('#fit')", 1);
    assertThat(number("document.querySelectorAll('.box').length"))
        .isEqualTo(number("state.level.boxes.length"));
    assertQuiet();
  }

  @Test
  void namesStayTextAndTheSlowestNodeIsTheDarkest() throws Exception {
    List<String> names =
        List.of(
            Scenario.MARKUP,
            "<!--<script>",
            Scenario.CONTROL,
            Scenario.FOREIGN,
            Scenario.LONG,
            "__proto__",
            "a/.*[(/x");
    Networks net = new Networks();
    String x =
        net.graph.input(
            Scenario.MARKUP,
            TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol(Scenario.MARKUP))));
    List<Map<String, Object>> kernels = new ArrayList<>();
    for (String name : names) {
      x =
          net.graph.add(
              new Node(
                  name,
                  "acme",
                  name,
                  List.of(x),
                  List.of(name + "'"),
                  Map.of(name, new Attribute.Text(name))));
      kernels.add(Map.of("name", name, "ms", kernels.size() + 1));
    }
    Path profile =
        Files.writeString(
            scratch.resolve("profile.json"),
            Json.write(
                Map.of(
                    "provider",
                    Scenario.MARKUP,
                    "method",
                    Scenario.MARKUP,
                    "kernels",
                    kernels,
                    "nodes",
                    kernels)));
    Model model = net.model(x);
    Graph graph = model.onnx().graph();
    Graph named =
        new Graph(
            Scenario.MARKUP,
            graph.inputs(),
            graph.outputs(),
            graph.nodes(),
            Map.of(),
            graph.types(),
            Map.of());
    open(Inspection.of(Model.of(model.onnx().withGraph(named))).withProfile(profile), "hostile");

    assertThat(texts("h1")).containsExactly(Scenario.MARKUP);
    double lightest = Double.MAX_VALUE;
    for (int i = 0; i < names.size(); i++) {
      String box = "document.querySelectorAll('.box')[" + (i + 1) + "]";
      click(box, 1);
      String shown = Table.printable(names.get(i));
      assertThat(texts("#panel h2")).containsExactly(shown);
      assertThat(texts("#panel td")).containsSequence(shown, shown).contains((i + 1) + ".00 ms");
      assertThat(number(box + ".getBBox().width")).isLessThanOrEqualTo(232);
      assertThat(number("panel.node().scrollWidth - panel.node().clientWidth")).isZero();
      double light = number("d3.lab(" + box + ".querySelector('.face').getAttribute('fill')).l");
      assertThat(light).isLessThan(lightest);
      lightest = light;
    }
    click("document.querySelector('#search')", 1);
    browser.call("Input.insertText", Map.of("text", ".*[("));
    // The last node, and the output that is named after it.
    assertThat(texts("#panel h2")).containsExactly("2 matches");
    assertThat(browser.evaluate("typeof window.ran").asText()).isEqualTo("undefined");
    assertThat(number("document.querySelectorAll('script, img').length")).isEqualTo(2);
    assertQuiet();
  }

  private static void open(Inspection inspection, String name) throws Exception {
    Path page =
        Path.of(System.getProperty("lathe.pages", scratch.toString()), "graph-" + name + ".html");
    inspection.writeHtml(page);
    browser.open(page);
  }

  /** No script failed, nothing broke the page's policy, and nothing was fetched. */
  private static void assertQuiet() {
    assertThat(browser.events("Runtime.exceptionThrown", "Log.entryAdded")).isEmpty();
    assertThat(browser.events("Network.requestWillBeSent"))
        .map(request -> request.at("/request/url").asText())
        .filteredOn(url -> !url.startsWith("data:"))
        .singleElement()
        .asString()
        .startsWith("file:");
  }

  /** Returns an expression for the box of that title which is nearest the middle of the window. */
  private static String box(String title) {
    return "d3.least([...document.querySelectorAll('.box')].filter(b => b.querySelector('.title').textContent === '"
        + title
        + "'), b => Math.abs(b.getBoundingClientRect().y - innerHeight / 2))";
  }

  private static void click(String element, int times) throws InterruptedException {
    JsonNode at =
        browser.evaluate(
            "(r => [r.x + r.width / 2, r.y + r.height / 2])("
                + element
                + ".getBoundingClientRect())");
    for (int count = 1; count <= times; count++) {
      for (String type : List.of("mousePressed", "mouseReleased")) {
        browser.call(
            "Input.dispatchMouseEvent",
            Map.of(
                "type",
                type,
                "x",
                at.get(0),
                "y",
                at.get(1),
                "button",
                "left",
                "clickCount",
                count));
      }
    }
  }

  private static void wheel(int modifiers) throws InterruptedException {
    browser.evaluate(
        "void (window.turned = new Promise(done => addEventListener('wheel', () => setTimeout(done), {once: true, capture: true})))");
    browser.call(
        "Input.dispatchMouseEvent",
        Map.of(
            "type",
            "mouseWheel",
            "x",
            300,
            "y",
            400,
            "deltaX",
            0,
            "deltaY",
            120,
            "modifiers",
            modifiers));
    browser.call("Runtime.evaluate", Map.of("expression", "turned", "awaitPromise", true));
  }

  private static void key(String key) throws InterruptedException {
    browser.call("Input.dispatchKeyEvent", Map.of("type", "keyDown", "key", key));
  }

  private static double number(String expression) throws InterruptedException {
    JsonNode value = browser.evaluate(expression);
    assertThat(value.isNumber()).as(expression).isTrue();
    return value.asDouble();
  }

  private static List<String> texts(String selector) throws InterruptedException {
    return browser
        .evaluate("[...document.querySelectorAll('" + selector + "')].map(e => e.textContent)")
        .valueStream()
        .map(JsonNode::asText)
        .toList();
  }
}
