package io.lathe.internal.report.page;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.text.Table;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The page in a real browser. With {@code -Dlathe.pages=DIR} it keeps pages and screenshots. */
@Tag("chromium")
class PageTest {
  private static final int DESKTOP = 1100;
  private static final int PHONE = 340;

  /** The labels of an axis that run into each other, and charts that have no room. */
  private static final String CRAMPED =
      """
      [...[...document.querySelectorAll('.ticks span + span')].filter(tick =>
          tick.previousSibling.getBoundingClientRect().right > tick.getBoundingClientRect().left),
       ...[...document.querySelectorAll('.marks')].filter(chart => chart.clientWidth < 200)]
        .map(each => each.outerHTML)
      """;

  /** The least contrast of any text with what lies behind it, by WCAG's formula. */
  private static final String CONTRAST =
      """
      (() => {
        const light = color => color.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
          .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
          .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
        const behind = e => getComputedStyle(e).backgroundColor === 'rgba(0, 0, 0, 0)'
          ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
        const ratios = [...document.body.querySelectorAll(':not(svg, svg *)')]
          .map(e => light(getComputedStyle(e).color) / light(behind(e)));
        return {least: Math.min(...ratios.map(r => Math.max(r, 1 / r))), paper: light(behind(document.body))};
      })()
      """;

  @TempDir static Path scratch;
  private static Browser browser;

  @BeforeAll
  static void start() throws Exception {
    browser = new Browser(scratch);
  }

  @AfterAll
  static void stop() {
    if (browser != null) {
      browser.close();
    }
  }

  @ParameterizedTest
  @EnumSource
  void withScriptsOffThePageIsWholeAndFitsEveryScreen(Scenario scenario) throws Exception {
    Path page = show(scenario, false, "screen", "light");
    assertThat(browser.evaluate("document.querySelector('h1').textContent").asText())
        .isEqualTo(Sentences.verdict(scenario.report()));
    assertThat(browser.evaluate("document.querySelector('h1 + p').textContent").asText())
        .isEqualTo(Table.oneLine(Sentences.reason(scenario.report())));
    assertThat(texts("[...document.querySelectorAll('h2')].map(h => h.textContent)"))
        .containsExactly(
            "Candidates",
            "Latency",
            "Break-even",
            "Parity",
            "Bottlenecks",
            "Rewrites",
            "Placements",
            "Configuration",
            "Failures",
            "Environment");
    assertThat(
            texts(
                "[...document.links].filter(a => !document.querySelector(a.hash)).map(a => a.href)"))
        .isEmpty();
    assertThat(browser.evaluate("document.body.innerHTML").asText())
        .doesNotContain("NaN", "Infinity", "null");
    for (int width : List.of(DESKTOP, PHONE)) {
      resize(width);
      unfold(false);
      keep(scenario + "-" + width);
      unfold(true);
      assertThat(browser.evaluate("document.documentElement.scrollWidth").asInt()).isEqualTo(width);
      assertThat(texts(CRAMPED)).isEmpty();
    }
    assertQuiet(page);
  }

  @Test
  void namesStayTextEvenWithoutThePagesOwnPolicy() throws Exception {
    Path page = show(Scenario.HOSTILE, true, "screen", "light");
    unfold(true);
    assertThat(browser.evaluate("typeof window.ran").asText()).isEqualTo("undefined");
    assertThat(
            browser.evaluate("document.querySelectorAll('script, img, [onerror]').length").asInt())
        .isZero();
    assertThat(browser.evaluate("document.title").asText()).contains(Scenario.MARKUP);
    assertThat(
            texts(
                "[...document.querySelectorAll('#candidates td:first-child')].map(td => td.textContent)"))
        .contains(
            Scenario.MARKUP,
            Scenario.TEX,
            Scenario.FOREIGN,
            Scenario.LONG,
            "\\u001b[2J\\u202eevil\\u0000");
    assertQuiet(page);
  }

  @Test
  void aBarEndsWhereTheAxisHasItsValue() throws Exception {
    show(Scenario.CACHE_HIT, false, "screen", "light");
    JsonNode drawn =
        browser.evaluate(
            """
            (() => {
              const at = label => {
                const box = [...document.querySelectorAll('#candidates .ticks span')]
                  .find(tick => tick.textContent === label).getBoundingClientRect();
                return (box.left + box.right) / 2;
              };
              const end = document.querySelector('#candidates rect.good').getBoundingClientRect().right;
              return (end - at('0x')) / (at('1x') - at('0x'));
            })()
            """);
    assertThat(drawn.asDouble())
        .isCloseTo(Scenario.CACHE_HIT.report().candidates().get(1).speedup(), within(0.01));
  }

  @ParameterizedTest
  @ValueSource(strings = {"light", "dark"})
  void allTextHasContrast(String scheme) throws Exception {
    show(Scenario.TEN_CANDIDATES, false, "screen", scheme);
    keep(scheme);
    JsonNode contrast = browser.evaluate(CONTRAST);
    assertThat(contrast.get("least").asDouble()).isGreaterThan(4.5);
    assertThat(contrast.get("paper").asDouble() > 0.5).isEqualTo(scheme.equals("light"));
  }

  @Test
  void aScreenReaderFindsANameForEverythingThatItStopsAt() throws Exception {
    show(Scenario.TEN_CANDIDATES, false, "screen", "light");
    List<String> roles = List.of("image", "link", "heading", "columnheader", "DisclosureTriangle");
    List<JsonNode> stops =
        browser
            .call("Accessibility.getFullAXTree", Map.of())
            .get("nodes")
            .valueStream()
            .filter(node -> roles.contains(node.at("/role/value").asText()))
            .toList();
    assertThat(stops).extracting(node -> node.at("/role/value").asText()).containsAll(roles);
    assertThat(stops).filteredOn(node -> node.at("/name/value").asText().isBlank()).isEmpty();
  }

  @Test
  void onPaperEveryFoldIsOpenAndNothingIsCutOff() throws Exception {
    show(Scenario.TEN_CANDIDATES, false, "print", "dark");
    resize(700);
    assertThat(
            browser
                .evaluate(
                    "[...document.querySelectorAll('details table')].every(t => t.checkVisibility())")
                .asBoolean())
        .isTrue();
    assertThat(browser.evaluate("document.documentElement.scrollWidth").asInt()).isEqualTo(700);
    assertThat(browser.evaluate(CONTRAST).get("paper").asDouble()).isGreaterThan(0.5);
    byte[] pdf = data(browser.call("Page.printToPDF", Map.of()));
    assertThat(pdf).startsWith('%', 'P', 'D', 'F');
    Files.write(folder().resolve("printed.pdf"), pdf);
  }

  private static Path show(Scenario scenario, boolean unguarded, String medium, String scheme)
      throws Exception {
    Path page =
        Files.writeString(folder().resolve(scenario + ".html"), HtmlReport.of(scenario.report()));
    browser.call("Emulation.setScriptExecutionDisabled", Map.of("value", !unguarded));
    browser.call("Page.setBypassCSP", Map.of("enabled", unguarded));
    browser.call(
        "Emulation.setEmulatedMedia",
        Map.of(
            "media",
            medium,
            "features",
            List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
    resize(DESKTOP);
    browser.open(page);
    return page;
  }

  private static void assertQuiet(Path page) {
    assertThat(
            browser.events("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"))
        .isEmpty();
    assertThat(browser.events("Network.requestWillBeSent"))
        .extracting(request -> request.at("/request/url").asText())
        .containsExactly(page.toUri().toString());
  }

  private static void unfold(boolean open) throws InterruptedException {
    browser.evaluate("document.querySelectorAll('details').forEach(d => d.open = " + open + ")");
  }

  private static void resize(int width) throws InterruptedException {
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 900, "deviceScaleFactor", 1, "mobile", false));
  }

  private static List<String> texts(String expression) throws InterruptedException {
    JsonNode array = browser.evaluate(expression);
    assertThat(array.isArray()).isTrue();
    return array.valueStream().map(JsonNode::asText).toList();
  }

  private static void keep(String name) throws Exception {
    if (!folder().equals(scratch)) {
      JsonNode shot = browser.call("Page.captureScreenshot", Map.of("captureBeyondViewport", true));
      Files.write(folder().resolve(name + ".png"), data(shot));
    }
  }

  private static byte[] data(JsonNode answer) {
    return Base64.getDecoder().decode(answer.get("data").asText());
  }

  private static Path folder() throws Exception {
    return Files.createDirectories(Path.of(System.getProperty("lathe.pages", scratch.toString())));
  }
}
