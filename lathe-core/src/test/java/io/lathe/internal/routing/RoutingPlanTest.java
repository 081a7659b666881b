package io.lathe.internal.routing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.bundle.Bundle;
import io.lathe.bundle.NumberProvider;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.model.Signature;
import io.lathe.plan.Candidate;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RoutingPlanTest {
  private static final Shape ONE = Shape.of(1);
  private static final Routes ROUTES =
      new Routes(Map.of(Map.of("x", ONE), 0, Map.of("x", ONE, "mask", Shape.of()), 1), 1);

  private final List<String> log = new ArrayList<>();

  @TempDir Path folder;

  private final class OnGpu implements DevicePlan {
    private final String name;

    OnGpu(String name) {
      this.name = name;
    }

    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      log.add(name + " types");
      return new LinkedHashMap<>(inputs);
    }

    @Override
    public void enqueue(Map<String, DeviceTensor> in, Map<String, DeviceTensor> out, long stream) {
      log.add(name + " on stream " + stream);
    }

    @Override
    public long deviceBytes() {
      return 100;
    }

    @Override
    public Signature signature() {
      return new Signature(List.of(), List.of());
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      log.add(name);
      return Tensors.of(Map.of());
    }

    @Override
    public void close() {
      log.add(name + " closed");
      throw new IllegalStateException(name + " is stuck");
    }
  }

  private final DevicePlan both =
      (DevicePlan) RoutingPlan.of(List.of(new OnGpu("a"), new OnGpu("b")), ROUTES);

  private static Tensor zeros(Shape shape) {
    return Tensor.zeros(DataType.FLOAT32, shape);
  }

  @Test
  void shapesAndOptionalInputsPickTheMember() {
    both.run(Map.of("x", zeros(ONE))).close();
    both.run(Map.of("x", zeros(ONE), "mask", zeros(Shape.of()))).close();
    both.run(Map.of("x", zeros(Shape.of(9)))).close();
    assertThat(log).containsExactly("a", "b", "b");
  }

  @Test
  void itIsADevicePlanOnlyIfAllItsMembersAre() {
    DeviceTensor x = new DeviceTensor(DataType.FLOAT32, ONE, 16);
    both.outputTypes(Map.of("x", x.type()));
    both.enqueue(Map.of("x", x), Map.of(), 7);
    both.enqueue(Map.of("x", new DeviceTensor(DataType.FLOAT32, Shape.of(9), 16)), Map.of(), 8);
    assertThat(log).containsExactly("a types", "a on stream 7", "b on stream 8");
    assertThat(both.deviceBytes()).isEqualTo(200);
    assertThat(RoutingPlan.of(List.of(new OnGpu("a"), number().plan()), ROUTES))
        .isNotInstanceOf(DevicePlan.class);
  }

  @Test
  void aMemberThatFailsToCloseKeepsNoOtherOpen() {
    assertThatThrownBy(both::close).hasMessageContaining("stuck");
    assertThat(log).containsExactlyInAnyOrder("a closed", "b closed");
  }

  @Test
  void aBundleOpensWithoutTheOptimizer() {
    save(Map.of("number", number()), new Routes(Map.of(Map.of("x", ONE), 0), 0));
    try (Plan plan = Bundle.open(folder);
        Tensors out = plan.run(Map.of())) {
      assertThat(out.get("n").toLongs()).containsExactly(0);
    }
  }

  @Test
  void rangesAreStoredAndAnExactRouteComesFirst() throws IOException {
    Map<CallRange, Integer> ranges = Map.of(CallRange.parse(Map.of("x", "1..9:2")), 1);
    RoutingFile.write(
        folder, List.of("a", "b"), new Routes(Map.of(Map.of("x", ONE), 0), ranges, 0));
    Routes read = RoutingFile.read(folder).table();
    assertThat(List.of(1, 3, 4, 9, 11))
        .map(size -> read.memberFor(Map.of("x", Shape.of(size))))
        .containsExactly(0, 1, 0, 1, 0);
  }

  @Test
  void aMissingMemberIsNamed() {
    save(Map.of("number", number(), "acme", number()), ROUTES);
    assertThatThrownBy(() -> Bundle.open(folder))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContaining("'acme'");
  }

  @Test
  void theRoutesAreStoredWholeAndVersioned() throws IOException {
    RoutingFile.write(folder, List.of("a", "b"), ROUTES);
    assertThat(RoutingFile.read(folder).table()).isEqualTo(ROUTES);
    Files.writeString(folder.resolve("routes.json"), "{\"version\": 2}");
    assertThatThrownBy(() -> new RoutingProvider().open(folder, Progress.NONE))
        .hasMessageContaining("upgrade Lathe");
  }

  @Test
  void theOptionsReachEachMember() throws IOException {
    List<OpenOptions> given = new ArrayList<>();
    Provider watched =
        (Provider)
            Proxy.newProxyInstance(
                Provider.class.getClassLoader(),
                new Class<?>[] {Provider.class},
                (_, method, arguments) -> {
                  if (method.getName().equals("open")) {
                    given.add((OpenOptions) arguments[1]);
                  }
                  return method.invoke(new NumberProvider(), arguments);
                });
    Routes routes = new Routes(Map.of(Map.of("x", ONE), 0), 0);
    new RoutingCandidate(new LinkedHashMap<>(Map.of("number", number())), routes).save(folder);
    RoutingProvider routing = new RoutingProvider(List.of(watched));

    routing.open(folder, Progress.NONE).close();
    routing.open(folder, OpenOptions.defaults().withTrustedKernels(true).withThreads(3)).close();

    assertThat(given).extracting(OpenOptions::trustsKernels).containsExactly(false, true);
    assertThat(given).extracting(options -> options.threads().orElse(0)).containsExactly(0, 3);
  }

  private static Candidate number() {
    return new NumberProvider().build(null);
  }

  private void save(Map<String, Candidate> members, Routes routes) {
    Candidate routing = new RoutingCandidate(new LinkedHashMap<>(members), routes);
    BundleWriter.write(folder, RoutingProvider.NAME, routing.plan().signature(), routing, Map.of());
  }
}
