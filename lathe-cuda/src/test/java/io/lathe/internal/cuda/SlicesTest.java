package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.BatchSlice;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is sliced, and that the slices together give the oracle's answer for the whole batch. */
class SlicesTest {
  private record Sliced(ModelCase test, Schedule slice, int count) {}

  private static Optional<Schedule> halves(Function<Net, String> body) {
    Net net = new Net(1);
    return BatchSlice.of(net.build("test", body.apply(net)).lower(Style.FUSED), 2);
  }

  @Test
  void declinesWhatMixesOrTellsApartTheRowsOfABatch() {
    Map<String, Function<Net, String>> bodies = new LinkedHashMap<>();
    bodies.put("odd batch", n -> n.op("Relu", n.input(3, 4)));
    bodies.put("empty batch", n -> n.op("Relu", n.input(0, 4)));
    bodies.put("transposed", n -> n.op("Transpose", n.input(4, 4)));
    bodies.put("softmax down", n -> n.with("Softmax", "axis=0", n.input(4, 4)));
    bodies.put("softmax of a vector", n -> n.op("Softmax", n.input(4)));
    bodies.put("vector times matrix", n -> n.op("MatMul", n.input(4), n.weight(1, 4, 4)));
    bodies.put("two matrices", n -> n.op("MatMul", n.input(4, 4), n.input(4, 4)));
    bodies.put("weights first", n -> n.op("MatMul", n.weight(1, 4, 4), n.input(4, 4)));
    bodies.put("input as filter", n -> n.op("Conv", n.input(2, 2, 3, 3), n.input(2, 2, 1, 1)));
    bodies.put("constant by row", n -> n.op("Add", n.input(4, 4), n.weight(1, 4, 1)));
    bodies.put("shared input", n -> n.op("Add", n.input(4, 4), n.input(4)));
    bodies.put("stacked", n -> n.with("Concat", "axis=0", n.input(4, 4), n.input(4, 4)));
    bodies.put("rows picked", n -> n.op("Gather", n.input(4, 4), n.longs(3, 2, 3, 2)));
    bodies.put(
        "reversed",
        n -> n.op("Slice", n.input(4, 4), n.longs(-1), n.longs(-9), n.longs(0), n.longs(-1)));
    bodies.put("shifted", n -> n.op("Slice", n.input(4, 4), n.longs(1), n.longs(3), n.longs(0)));
    bodies.put(
        "centred",
        n -> {
          String x = n.input(4, 4);
          return n.op("Sub", x, n.op("ReduceMean", x, n.longs(0)));
        });

    bodies.forEach((name, body) -> assertThat(halves(body)).as(name).isEmpty());
  }

  @Test
  void aConstantMayRepeatFromSliceToSlice() {
    Tensor twice = Tensor.of(Shape.of(4, 1), 1, 2, 1, 2);
    Tensor almost = Tensor.of(Shape.of(4, 1), 1, 2, 1, 3);

    assertThat(halves(n -> n.op("Add", n.input(4, 4), n.constant(twice)))).isPresent();
    assertThat(halves(n -> n.op("Add", n.input(4, 4), n.constant(almost)))).isEmpty();
  }

  @Test
  void aSliceHasTheTasksOfTheSmallerBatch() {
    Net n = new Net(2);
    List<Dim> dims =
        List.of(new Dim.Symbol("batch"), new Dim.Fixed(3), new Dim.Fixed(16), new Dim.Fixed(16));
    String x = n.input(n.noise(1, 0, 8, 3, 16, 16), TensorType.of(DataType.FLOAT32, dims));
    String stem = n.op("Relu", n.conv(x, 16, 3));
    String joined = n.concat(stem, n.depthwise(stem, 3, ""));
    String gated = n.op("Mul", joined, n.op("Sigmoid", n.op("GlobalAveragePool", joined)));
    String pooled = n.op("Flatten", n.with("MaxPool", "kernel_shape=4,4 strides=4,4", gated));
    ModelCase test = n.build("network", n.op("Softmax", n.linear(pooled, 10)));

    Schedule slice = BatchSlice.of(test.lower(Style.FUSED), 4).orElseThrow();

    assertThat(keys(slice))
        .isEqualTo(keys(test.lower(Style.FUSED, Map.of(x, Shape.of(2, 3, 16, 16)))));
  }

  private static List<String> keys(Schedule schedule) {
    return schedule.steps().stream().map(step -> Task.key(step.operation())).toList();
  }

  @Test
  @Tag("gxx")
  void slicesTogetherAgreeWithTheOracle(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<Sliced> all = new ArrayList<>();
    Stream<ModelCase> random =
        IntStream.range(0, 120).filter(seed -> seed < 8 || seed % 2 == 1).mapToObj(Cases::random);
    for (ModelCase test : Stream.concat(Cases.all().stream(), random).toList()) {
      Schedule whole = test.lower(Style.FUSED);
      Stream.of(2, 3)
          .flatMap(n -> BatchSlice.of(whole, n).map(slice -> new Sliced(test, slice, n)).stream())
          .findFirst()
          .ifPresent(all::add);
    }
    assertThat(
            all.stream()
                .flatMap(sliced -> sliced.slice.steps().stream())
                .map(step -> step.operation().getClass().getSimpleName()))
        .contains("Convolution", "Pooling", "Reduction", "Norm", "Softmax", "Attention");
    List<Emulator.Job> jobs = new ArrayList<>();
    for (Sliced each : all) {
      List<Kernel> kernels = OwnKernels.of(each.slice, OwnKernels.H100, List::getFirst);
      for (int s = 0; s < each.count; s++) {
        Map<String, Tensor> inputs = part(each.test.inputs(), each.slice.inputs(), s);
        jobs.add(new Emulator.Job(inputs, kernels, each.slice.outputs()));
      }
    }

    List<Map<String, Tensor>> results = new ArrayList<>(Emulator.run(jobs, folder));

    for (Sliced each : all) {
      Map<String, Tensor> expected = each.test.expected();
      Map<String, Tensor> joined = new LinkedHashMap<>();
      expected.forEach((name, y) -> joined.put(name, Tensor.zeros(y.dataType(), y.shape())));
      for (int s = 0; s < each.count; s++) {
        Map<String, Tensor> result = results.removeFirst();
        part(joined, each.slice.outputs(), s)
            .forEach((name, into) -> into.data().copyFrom(result.get(name).data()));
      }
      ModelCase.assertAgrees(each.test.name(), joined, expected, Style.FUSED);
    }
  }

  private static Map<String, Tensor> part(
      Map<String, Tensor> whole, Map<String, View> edges, int slice) {
    Map<String, Tensor> parts = new LinkedHashMap<>();
    edges.forEach(
        (name, view) -> {
          Tensor tensor = whole.get(name);
          long bytes = view.buffer().bytes();
          parts.put(
              name,
              Tensor.wrap(
                  tensor.dataType(), view.shape(), tensor.data().asSlice(slice * bytes, bytes)));
        });
    return parts;
  }

  @Test
  void slicedOutputsMayDifferByRoundingAlone() {
    Tensor whole = Tensor.of(Shape.of(3), 1, -2, Float.POSITIVE_INFINITY);

    assertThat(Slicer.agree(whole, Tensor.of(Shape.of(3), 1.002f, -2, Float.POSITIVE_INFINITY)))
        .isTrue();
    assertThat(Slicer.agree(whole, Tensor.of(Shape.of(3), 1.02f, -2, Float.POSITIVE_INFINITY)))
        .isFalse();
    assertThat(Slicer.agree(whole, Tensor.of(Shape.of(3), 1, -2, 3))).isFalse();
    assertThat(Slicer.agree(whole, Tensor.of(Shape.of(3), 1, -2, Float.NaN))).isFalse();
    assertThat(Slicer.agree(Tensor.ofLongs(Shape.of(1), 1000), Tensor.ofLongs(Shape.of(1), 1001)))
        .isFalse();
  }
}
