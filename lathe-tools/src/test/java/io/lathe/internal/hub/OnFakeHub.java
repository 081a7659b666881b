package io.lathe.internal.hub;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.ModelProto;
import com.google.protobuf.TextFormat;
import io.lathe.error.LatheException;
import io.lathe.internal.testing.FakeHub;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A user with an empty cache, and a Hub on loopback. */
abstract class OnFakeHub {
  @TempDir Path home;
  FakeHub hub;
  Map<String, String> environment;
  final List<String> heard = new CopyOnWriteArrayList<>();
  final Progress progress =
      new Progress() {
        @Override
        public void step(String work, int done, int total) {
          heard.add(work + " " + done + "/" + total);
        }

        @Override
        public void notice(String message) {
          heard.add(message);
        }
      };

  @BeforeEach
  void start() {
    hub = new FakeHub();
    environment = hub.environment(home);
  }

  @AfterEach
  void stop() {
    hub.close();
  }

  HubSettings settings() {
    return new HubSettings(environment, Duration.ZERO);
  }

  Path pull(String name) {
    return new Puller(settings(), progress).pull(HubName.parse(name)).path();
  }

  void assertRefused(String name, Class<? extends LatheException> type, String... message) {
    assertThatThrownBy(() -> pull(name))
        .isInstanceOf(type)
        .hasMessageContainingAll(message)
        .hasMessageNotContaining("secret");
  }

  /** Returns what is cached of the repository {@code o/r}. */
  List<String> cached() throws IOException {
    return CachedRepository.filesIn(home.resolve("hub/models--o--r"));
  }

  static byte[] bytes(int count) {
    byte[] bytes = new byte[count];
    new Random(count).nextBytes(bytes);
    return bytes;
  }

  /** Returns a model that adds an initializer to a Constant, each a float in a file of its own. */
  static byte[] model(String initializer, String constant) throws IOException {
    String tensor =
        "dims: 1 data_type: 1 data_location: EXTERNAL external_data { key: 'location' value: '%s' }";
    String text =
        """
        ir_version: 10 opset_import { version: 17 }
        graph {
          initializer { name: 'w' %s }
          node { op_type: 'Constant' output: 'c' attribute { name: 'value' type: TENSOR t { %s } } }
          node { op_type: 'Add' input: 'w' input: 'c' output: 'y' }
          output { name: 'y' type { tensor_type { elem_type: 1 } } }
        }"""
            .formatted(tensor.formatted(initializer), tensor.formatted(constant));
    return TextFormat.parse(text, ModelProto.class).toByteArray();
  }
}
