package io.lathe.internal.worker;

import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.StringStringEntryProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import io.lathe.internal.demo.DemoModel;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Profile;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CodecTest {
  private static final int WEIGHT_BYTES = 1 << 20;

  @TempDir Path folder;
  private int sentBytes;

  @Test
  void aRequestArrivesWhole() throws IOException {
    DemoModel.create().write(folder.resolve("m.onnx"));
    Model model = Model.read(folder.resolve("m.onnx"));
    Map<String, Tensor> sample =
        Map.of(
            "words", Tensor.ofStrings(Shape.of(2), List.of("", "naïve 😀\n")),
            "none", Tensor.zeros(DataType.BOOL, Shape.of(0, 3)),
            "one", Tensor.of(Shape.of(), Float.NaN));
    Profile profile = new Profile("how", List.of(new Profile.Entry("n", "Conv", 0.1)));
    Tuning tuning =
        new Tuning(
            List.of(Path.of("a b.cu")),
            Optional.of(Path.of("r")),
            "random",
            OptionalInt.of(3),
            List.of("k"),
            Optional.empty());
    WorkerRequest.Build got =
        send(
            new WorkerRequest.Build(
                model,
                Model.of(model.onnx()),
                List.of(sample),
                profile,
                Duration.ofNanos(7),
                tuning,
                Allowance.NONE,
                List.of(sample, sample)));
    assertThat(got.spread()).hasSize(2);
    assertThat(got.tuning()).isEqualTo(tuning);
    assertThat(OnnxWriter.toBytes(got.rewritten().onnx()))
        .isEqualTo(OnnxWriter.toBytes(model.onnx()));
    assertThat(got.original().source()).isEqualTo(model.source()).isPresent();
    assertThat(got.rewritten().source()).isEmpty();
    assertThat(got.profile()).isEqualTo(profile);
    assertThat(got.budget()).hasNanos(7);
    Map<String, Tensor> tensors = got.samples().getFirst();
    assertThat(tensors.keySet()).containsExactlyElementsOf(sample.keySet());
    assertThat(tensors.get("words").strings()).isEqualTo(sample.get("words").strings());
    assertThat(tensors.get("none").type()).isEqualTo(sample.get("none").type());
    assertThat(tensors.get("one").toFloats()).containsExactly(Float.NaN);
  }

  @Test
  void aWeightIsWrittenOnceForAllVersionsOfAModelAndThenMapped() throws IOException {
    GraphBuilder graph = new GraphBuilder(17);
    Tensor weight = Tensor.zeros(DataType.FLOAT32, Shape.of(WEIGHT_BYTES / 4));
    weight.data().fill((byte) 3);
    String name = graph.constant(weight);
    Model model =
        Model.of(ShapeInference.infer(graph.build(graph.op("Add", graph.input("x", 1), name))));
    WorkerRequest.Build got = send(build(model));
    assertThat(sentBytes).isLessThan(WEIGHT_BYTES / 100);
    assertThat(Files.size(folder.resolve("weights"))).isEqualTo(WEIGHT_BYTES);
    Tensor arrived = got.rewritten().onnx().graph().initializers().get(name);
    assertThat(arrived.data().isMapped()).isTrue();
    assertThat(arrived.data().mismatch(weight.data())).isEqualTo(-1);
  }

  @Test
  void externalDataIsNotCopiedAtAll() throws IOException {
    byte[] values = new byte[WEIGHT_BYTES];
    values[5] = 9;
    Files.write(folder.resolve("w.bin"), values);
    TensorProto.Builder weight =
        TensorProto.newBuilder()
            .setName("w")
            .setDataType(DataType.UINT8.onnxCode())
            .addDims(WEIGHT_BYTES)
            .setDataLocation(TensorProto.DataLocation.EXTERNAL)
            .addExternalData(
                StringStringEntryProto.newBuilder().setKey("location").setValue("w.bin"));
    ModelProto.Builder proto =
        ModelProto.parseFrom(OnnxWriter.toBytes(Faulty.MODEL.onnx())).toBuilder();
    proto.getGraphBuilder().addInitializer(weight);
    Path file = Files.write(folder.resolve("m.onnx"), proto.build().toByteArray());

    Graph got = send(build(Model.read(file))).rewritten().onnx().graph();
    assertThat(sentBytes).isLessThan(WEIGHT_BYTES / 100);
    assertThat(folder.resolve("weights")).doesNotExist();
    assertThat(got.initializers().get("w").getLong(5)).isEqualTo(9);
  }

  private static WorkerRequest.Build build(Model model) {
    return new WorkerRequest.Build(
        model,
        Model.of(model.onnx()),
        List.of(),
        new Profile("", List.of()),
        Duration.ZERO,
        Tuning.DEFAULT,
        Allowance.NONE,
        List.of());
  }

  private WorkerRequest.Build send(WorkerRequest.Build request) throws IOException {
    ByteArrayOutputStream wire = new ByteArrayOutputStream();
    new MessageEncoder(wire, new SharedWeights(folder.resolve("weights"))).send(request);
    sentBytes = wire.size();
    return new MessageDecoder(new ByteArrayInputStream(wire.toByteArray()))
        .receive(WorkerRequest.Build.class);
  }
}
