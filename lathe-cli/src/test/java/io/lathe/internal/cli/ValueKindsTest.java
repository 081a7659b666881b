package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.ModelProto;
import com.google.protobuf.TextFormat;
import io.lathe.internal.testing.Python;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each kind of input and output, through {@code optimize}, a bundle and {@code run}. */
@QuickDecisions
class ValueKindsTest {
  private static final String FLOATS = tensor(DataType.FLOAT32, 2);
  private static final String LIST = "sequence_type { elem_type { " + FLOATS + " } }";
  private static final Tensor PAIR = Tensor.of(Shape.of(2), 1, -2);

  @TempDir Path folder;

  private static String tensor(DataType type, long... dims) {
    StringBuilder shape = new StringBuilder();
    for (long dim : dims) {
      shape.append("dim { dim_value: ").append(dim).append(" } ");
    }
    return "tensor_type { elem_type: %s shape { %s } }".formatted(type.onnxCode(), shape);
  }

  private static String port(String side, String name, String type) {
    return "%s { name: '%s' type { %s } }".formatted(side, name, type);
  }

  private static String cast(String from, String name, DataType to) {
    return "node { op_type: 'Cast' input: '%s' output: '%s' attribute { name: 'to' type: INT i: %s } }"
        .formatted(from, name, to.onnxCode());
  }

  private Path model(String... parts) throws IOException {
    String text =
        "ir_version: 10 opset_import { version: 21 } opset_import { domain: 'ai.onnx.ml' version: 3 } graph { name: 'g' %s }"
            .formatted(String.join(" ", parts));
    return Files.write(
        folder.resolve("model.onnx"), TextFormat.parse(text, ModelProto.class).toByteArray());
  }

  /** Workers take seconds to start, so only one test has them. */
  private CommandResult optimize(Path model, Object... options) {
    return inWorkers(model, Stream.concat(Stream.of("--in-process"), Stream.of(options)).toArray());
  }

  private CommandResult inWorkers(Path model, Object... options) {
    Stream<Object> always =
        Stream.of(
            "optimize",
            model,
            "--device=cpu",
            "--budget=0s",
            "--min-speedup=100",
            "--out",
            folder.resolve("b"));
    return lathe(Stream.concat(always, Stream.of(options)).toArray());
  }

  private Path file(Map<String, Tensor> inputs) {
    Npz.write(folder.resolve("in.npz"), inputs);
    return folder.resolve("in.npz");
  }

  private CommandResult run(Path inputs, Path outputs) {
    return lathe("run", folder.resolve("b"), "--input", inputs, "--output", outputs);
  }

  private CommandResult run(Map<String, Tensor> inputs) {
    return run(file(inputs), folder.resolve("out.npz"));
  }

  private Tensors outputs(Map<String, Tensor> inputs) {
    run(inputs).succeeds();
    return Npz.read(folder.resolve("out.npz"));
  }

  @Test
  void sequencesOfAnyLengthAndOptionalsPass() throws IOException {
    String maybe = "optional_type { elem_type { " + FLOATS + " } }";
    Path model =
        model(
            port("input", "xs", LIST),
            port("input", "m", maybe),
            "node { op_type: 'Identity' input: 'xs' output: 'ys' }",
            "node { op_type: 'SequenceLength' input: 'xs' output: 'n' }",
            "node { op_type: 'Identity' input: 'm' output: 'o' }",
            port("output", "ys", LIST),
            port("output", "n", tensor(DataType.INT64)),
            port("output", "o", maybe));
    assertThat(inWorkers(model).succeeds().err()).contains("the sequence 'xs' has 2 elements");

    Tensor other = Tensor.of(Shape.of(2), 3, 4);
    Tensors three = outputs(Map.of("xs[0]", PAIR, "xs[1]", other, "xs[2]", PAIR, "m", other));
    assertThat(three.asMap().keySet()).containsExactly("ys[0]", "ys[1]", "ys[2]", "n", "o");
    assertThat(three.get("ys[1]").toFloats()).containsExactly(3, 4);
    assertThat(three.get("o").toFloats()).containsExactly(3, 4);
    Tensors none = outputs(Map.of("xs[]", Tensor.zeros(DataType.FLOAT64, Shape.of(0))));
    assertThat(none).hasToString("{ys[]=float32[0], n=int64[]}");
    assertThat(none.get("n").toLongs()).containsExactly(0);

    run(Map.of("xs[0]", PAIR, "xs[2]", PAIR)).fails(2, "no whole sequence");
    run(Map.of("xs[]", PAIR)).fails(2, "'xs[]' is not empty");
    run(Map.of("xs", PAIR)).fails(2, "give 'xs[0]'");
    run(Map.of("m", PAIR)).fails(2, "'xs[*]' (float32[2]) is missing");
    run(Map.of("xs[0]", Tensor.ofLongs(Shape.of(1), 1))).fails(2, "'xs[0]' is int64[1]");
  }

  @Test
  void mapsPassAsKeysAndValues() throws IOException {
    String map = "map_type { key_type: 8 value_type { " + tensor(DataType.FLOAT32) + " } }";
    String labels = "type: STRINGS strings: 'z' strings: 'a'";
    Path model =
        model(
            port("input", "x", map),
            "node { op_type: 'DictVectorizer' domain: 'ai.onnx.ml' input: 'x' output: 'v'",
            "attribute { name: 'string_vocabulary' " + labels + " } }",
            "node { op_type: 'ZipMap' domain: 'ai.onnx.ml' input: 'v' output: 'p'",
            "attribute { name: 'classlabels_strings' " + labels + " } }",
            port("output", "p", "sequence_type { elem_type { " + map + " } }"));
    Map<String, Tensor> call = Map.of("x.keys", strings("z", "a"), "x.values", PAIR);
    assertThat(optimize(model, "--input", file(call)).succeeds().err()).doesNotContain("'p.keys'");

    Tensors outputs = outputs(call);
    assertThat(outputs).hasToString("{p.keys=string[2], p.values=float32[1,2]}");
    assertThat(outputs.get("p.keys").strings()).containsExactly("a", "z");
    assertThat(outputs.get("p.values").toFloats()).containsExactly(-2, 1);
    run(Map.of("x.keys", strings("a", "a"), "x.values", PAIR)).fails(2, "distinct 'x.keys'");
    run(Map.of("x.keys", strings("a"), "x.values", PAIR)).fails(2, "'x.values' for each");
  }

  private static Tensor strings(String... texts) {
    return Tensor.ofStrings(Shape.of(texts.length), List.of(texts));
  }

  @Test
  void anOutputNamedLikeAPartOfAnotherIsRefused() throws IOException {
    Path model =
        model(
            port("input", "x", FLOATS),
            "node { op_type: 'SequenceConstruct' input: 'x' output: 'y' }",
            "node { op_type: 'Neg' input: 'x' output: 'y[0]' }",
            port("output", "y", LIST),
            port("output", "y[0]", FLOATS));
    optimize(model).fails(2, "output 'y[0]' has the name of a part of 'y'");
  }

  @Test
  void typesThatNumpyLacksTravelAsWiderOnes() throws IOException {
    Path model =
        model(
            port("input", "b", tensor(DataType.BFLOAT16, 2)),
            port("input", "i", tensor(DataType.INT4, 3)),
            cast("b", "f", DataType.FLOAT8E4M3FN),
            cast("i", "wide", DataType.FLOAT32),
            cast("wide", "j", DataType.INT4),
            port("output", "f", tensor(DataType.FLOAT8E4M3FN, 2)),
            port("output", "j", tensor(DataType.INT4, 3)));
    optimize(model).succeeds();

    Tensor reals = Tensor.of(Shape.of(2), 1.1f, -300);
    Map<String, Tensor> call = Map.of("b", reals, "i", Tensor.ofLongs(Shape.of(3), -8, 7, -1));
    assertThat(run(call).err()).contains("from float32 to bfloat16", "'j' is written as int32");
    assertThat(outputs(call).get("f").toFloats()).containsExactly(1.125f, -288);
    assertThat(outputs(call).get("j").toLongs()).containsExactly(-8, 7, -1);
    run(Map.of("b", reals, "i", Tensor.ofLongs(Shape.of(3), 0, 8, 0)))
        .fails(2, "input 'i'", "does not fit int4");
  }

  @Test
  void scalarsOfStringsBooleansAndDoublesPass() throws IOException {
    Path model =
        model(
            port("input", "s", tensor(DataType.STRING)),
            port("input", "flag", tensor(DataType.BOOL)),
            port("input", "d", tensor(DataType.FLOAT64)),
            "node { op_type: 'StringConcat' input: 's' input: 's' output: 'twice' }",
            "node { op_type: 'Not' input: 'flag' output: 'not' }",
            "node { op_type: 'Neg' input: 'd' output: 'neg' }",
            port("output", "twice", tensor(DataType.STRING)),
            port("output", "not", tensor(DataType.BOOL)),
            port("output", "neg", tensor(DataType.FLOAT64)));
    Map<String, Tensor> call =
        Map.of(
            "s", Tensor.ofStrings(Shape.of(), List.of("é😀")),
            "flag", Tensor.zeros(DataType.BOOL, Shape.of()),
            "d", Tensor.of(Shape.of(), 3));
    optimize(model, "--input", file(call)).succeeds();

    Tensors outputs = outputs(call);
    assertThat(outputs).hasToString("{twice=string[], not=bool[], neg=float64[]}");
    assertThat(outputs.get("twice").strings()).containsExactly("é😀é😀");
    assertThat(outputs.get("not").toLongs()).containsExactly(1);
    assertThat(outputs.get("neg").toFloats()).containsExactly(-3);
    lathe("run", folder.resolve("b"), "--output", folder.resolve("y.npz")).fails(2, "--input");
  }

  @Test
  void aModelWithoutInputsRunsWithoutAFile() throws IOException {
    Path model =
        model(
            "initializer { name: 'w' data_type: 1 dims: 2 float_data: [1, 2] }",
            "node { op_type: 'Neg' input: 'w' output: 'y' }",
            port("output", "y", FLOATS));
    optimize(model).succeeds();
    lathe("run", folder.resolve("b"), "--output", folder.resolve("y.npz")).succeeds();
    assertThat(Npz.read(folder.resolve("y.npz")).get("y").toFloats()).containsExactly(-1, -2);
  }

  @Test
  @Tag("python")
  void classifiersFromSkl2onnxGiveScikitLearnsAnswers() throws Exception {
    Python.run("sklearn_models.py", "write", folder);
    for (String name : List.of("forest", "linear", "by_key")) {
      Path inputs = folder.resolve(name + "-in.npz");
      optimize(folder.resolve(name + ".onnx"), "--input", inputs).succeeds();
      run(inputs, folder.resolve(name + "-out.npz")).succeeds();
    }
    Python.run("sklearn_models.py", "check", folder);
    CommandResult rewritten =
        lathe("rewrite", folder.resolve("linear.onnx"), "--out", folder.resolve("r.onnx"));
    assertThat(rewritten.succeeds().out() + rewritten.err())
        .doesNotContainIgnoringCase("not checked");
  }
}
