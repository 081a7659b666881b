package io.lathe.internal.architecture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.platform.testkit.engine.EngineTestKit;
import org.junit.platform.testkit.engine.Events;

class RequiredTagsTest {
  @ParameterizedTest
  @CsvSource({"'', 0", "hub, 0", "nvrtc, 4", "'nvrtc, hub', 5"})
  void aSkipFailsOnlyIfAllThatTheTestNeedsIsRequired(String required, int failures) {
    Events events =
        EngineTestKit.engine("junit-jupiter")
            .enableImplicitConfigurationParameters(true)
            .configurationParameter("lathe.require", required)
            .selectors(
                selectClass(InBodies.class),
                selectClass(InBeforeAll.class),
                selectClass(InBeforeEach.class))
            .execute()
            .allEvents();
    assertThat(events.failed().count()).isEqualTo(failures);
    assertThat(events.aborted().count()).isEqualTo(6 - failures);
  }

  static class InBodies {
    @Test
    void untagged() {
      abort();
    }

    @Test
    @Tag("nvrtc")
    void oneNeed() {
      abort();
    }

    @Test
    @Tag("nvrtc")
    @Tag("hub")
    void twoNeeds() {
      abort();
    }

    @TestFactory
    @Tag("nvrtc")
    List<DynamicTest> dynamic() {
      return List.of(DynamicTest.dynamicTest("skips", () -> abort()));
    }
  }

  @Tag("nvrtc")
  static class InBeforeAll {
    @BeforeAll
    static void skip() {
      abort();
    }

    @Test
    void neverReached() {
      throw new AssertionError();
    }
  }

  @Tag("nvrtc")
  static class InBeforeEach {
    @BeforeEach
    void skip() {
      abort();
    }

    @Test
    void neverReached() {
      throw new AssertionError();
    }
  }
}
