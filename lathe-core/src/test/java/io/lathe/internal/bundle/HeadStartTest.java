package io.lathe.internal.bundle;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.util.Json;
import io.lathe.model.Signature;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HeadStartTest {
  private final List<String> events = new ArrayList<>();
  private final Provider early =
      (Provider)
          Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {Provider.class, Preloading.class},
              (_, method, arguments) ->
                  switch (method.getName()) {
                    case "name" -> "early";
                    case "preload" -> opening(((Path) arguments[0]).getFileName().toString());
                    default -> null;
                  });

  @TempDir Path bundle;

  private Opening opening(String plan) {
    events.add("start " + plan);
    return new Opening() {
      @Override
      public Plan open(OpenOptions options) {
        throw new AssertionError("nothing opens before its checks");
      }

      @Override
      public void close() {
        events.add("end " + plan);
      }
    };
  }

  private HeadStart glance(String plan) throws IOException {
    Manifest manifest =
        Manifest.of(
            "early", new Signature(List.of(), List.of()), plan, List.of(), List.of(), Map.of());
    Files.writeString(bundle.resolve(Manifest.FILE), Json.write(manifest));
    return new HeadStart(bundle, List.of(early));
  }

  @Test
  void theManifestAsItIsWrittenStartsItsPlanOnce() throws IOException {
    try (HeadStart start = glance("plan/1f")) {
      assertThat(events).containsExactly("start 1f");
      start.opening(early, bundle.resolve("plan/1f"));
    }
    assertThat(events).containsExactly("start 1f", "end 1f");
  }

  @Test
  void aWrongGuessIsDropped() throws IOException {
    try (HeadStart start = glance("plan/1f")) {
      start.opening(early, bundle.resolve("plan/2e"));
    }
    assertThat(events).containsExactly("start 1f", "end 1f", "start 2e", "end 2e");
  }
}
