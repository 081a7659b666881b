package io.lathe.internal.cache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.Version;
import io.lathe.internal.kernel.workshop.Kernels;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.select.Settings;
import io.lathe.internal.util.Json;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Consumer;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PlanCacheTest {
  @TempDir Path folder;
  private Bench bench;

  @BeforeEach
  void start() {
    bench = new Bench(folder.resolve("cache"));
  }

  private static Settings settings(Duration budget, Tolerance tolerance, Duration maxP99) {
    return new Settings(
        Optional.empty(), budget, tolerance, new Goal(null, null, null, null, null, maxP99));
  }

  private static Settings quick() {
    return new Settings(
        Optional.of(Device.CPU),
        Duration.ZERO,
        Tolerance.DEFAULT,
        Goal.NONE,
        Kernels.NONE,
        Map.of(),
        Samples.NONE,
        false,
        true);
  }

  private static Settings lossy(Precision allowed, double maxError, float sample) {
    return new Settings(
        Optional.of(Device.CPU),
        Duration.ZERO,
        new Tolerance(
            OptionalDouble.empty(),
            Optional.empty(),
            0,
            List.of(allowed),
            OptionalDouble.of(maxError)),
        Goal.NONE,
        Kernels.NONE,
        Map.of(),
        new Samples(List.of(Map.of("x", Tensor.of(Shape.of(1), sample)))),
        false,
        false);
  }

  @Test
  void aHitBuildsNothingKeepsTheEvidenceAndOutlivesTheCache() throws IOException {
    bench.workload = Bench.given("only", 1, 3, 3);
    Report cold = bench.run().report();
    Pipeline.Outcome warm = bench.run();

    assertThat(cold.cacheHit()).isFalse();
    assertThat(bench.scaler.builds).isOne();
    assertThat(Json.write(warm.report()))
        .isEqualTo(Json.write(cold.asCacheHit(warm.report().revalidation())));
    assertThat(warm.report().revalidation().parity()).isNotEmpty();
    assertThat(bench.notices).anyMatch(notice -> notice.matches("warning: .* is constant.*"));
    new CacheFolder(bench.folder).clear();
    warm.winner().save(Files.createDirectory(folder.resolve("saved")));
    assertThat(folder.resolve("saved/data/factor")).hasContent("2.0");
  }

  @Test
  void aRoutingPlanIsCachedToo() {
    Bench.Scaler wide = bench.new Scaler("wide");
    bench.scaler.millis = size -> size == 2 ? 1 : 10;
    wide.millis = size -> size == 2 ? 10 : 1;
    bench.providers.add(wide);
    List<CaseSpec> cases =
        List.of(
            new CaseSpec("short", 1, Map.of(), Map.of("x", Shape.of(2))),
            new CaseSpec("long", 1, Map.of(), Map.of("x", Shape.of(9))));
    bench.workload = new Mix(null, null, cases);

    assertThat(bench.run().report().selected()).isEqualTo("routing");
    assertThat(bench.hits()).as("%s", bench.notices).isTrue();
  }

  private static Mix over(String range) {
    CaseSpec real = Bench.given("only", 1, 3, -4).cases().getFirst();
    return Mix.of(real.over(Map.of("x", ShapeRange.parse(range))));
  }

  @Test
  void eachThingThatADecisionDependsOnChangesTheKey() {
    Tolerance loose = new Tolerance(OptionalDouble.of(0.1), Optional.empty(), 0);
    List<Consumer<Bench>> changes =
        List.of(
            _ -> {},
            b -> b.model = Bench.scaling(Tensor.of(Shape.of(), 3)),
            b -> b.model = Bench.scaling(Tensor.of(Shape.of(1), 2)),
            b -> b.workload = Bench.given("only", 1, 3, -5),
            b -> b.workload = over("1..3"),
            b -> b.workload = over("0..4"),
            b -> b.workload = Bench.given("only", 1, 3, -4, 0),
            b -> b.workload = Bench.given("only", 2, 3, -4),
            b -> b.workload = Bench.given("other", 1, 3, -4),
            b -> b.workload = new Mix(null, 1000L, b.workload.cases()),
            b -> b.settings = settings(Duration.ZERO, Tolerance.DEFAULT, null),
            b -> b.settings = settings(Duration.ofSeconds(1), Tolerance.DEFAULT, null),
            b -> b.settings = settings(Duration.ZERO, loose, null),
            b -> b.settings = lossy(Precision.INT8, 0.1, 1),
            b -> b.settings = lossy(Precision.FP8, 0.1, 1),
            b -> b.settings = lossy(Precision.INT8, 0.2, 1),
            b -> b.settings = lossy(Precision.INT8, 0.1, 2),
            b -> b.settings = settings(Duration.ZERO, Tolerance.DEFAULT, Duration.ofSeconds(1)),
            b -> b.settings = quick(),
            b -> b.options = Map.of("scaler", Map.of("threads", "2")),
            b -> b.scaler.fingerprint = Map.of("library", "2"),
            b -> b.scaler.fingerprint = Map.of(),
            b -> b.providers.add(b.new Scaler("new")));
    Set<String> keys = new HashSet<>();
    for (Consumer<Bench> change : changes) {
      Bench changed = new Bench(folder);
      change.accept(changed);
      assertThat(keys.add(changed.key().id())).as("change %s", keys.size()).isTrue();
    }
    assertThat(keys).contains(bench.key().id());
    // An object's address in a setting's text would make every other process miss.
    assertThat(bench.key().facts().get("policy")).doesNotContain("@");
    assertThat(bench.key().facts())
        .extractingByKeys("lathe", "java", "os", "architecture", "processors")
        .noneMatch(fact -> fact.contains("unknown"));
    assertThat(bench.key().facts().get("lathe")).contains(Version.ofCode(Rewriter.class));
  }

  @Test
  void externalWeightsCountByTheirContentAndPathsDoNot() throws IOException {
    Model inline = Bench.scaling(Tensor.zeros(DataType.FLOAT32, Shape.of(1024)));
    ModelProto.Builder proto = ModelProto.parseFrom(OnnxWriter.toBytes(inline.onnx())).toBuilder();
    TensorProto.Builder weight = proto.getGraphBuilder().getInitializerBuilder(0).clearRawData();
    weight.setDataLocation(TensorProto.DataLocation.EXTERNAL);
    weight.addExternalDataBuilder().setKey("location").setValue("weights");
    Set<String> keys = new HashSet<>();
    for (int copy = 0; copy < 3; copy++) {
      Path place = Files.createDirectory(folder.resolve("copy" + copy));
      byte[] weights = new byte[4096];
      weights[4095] = (byte) (copy / 2);
      Files.write(place.resolve("weights"), weights);
      bench.model =
          Model.read(Files.write(place.resolve(copy + ".onnx"), proto.build().toByteArray()));
      assertThat(keys.add(bench.key().id())).isEqualTo(copy != 1);
    }
  }

  private void assertIsRefused(String why) {
    int closings = bench.scaler.closings;
    assertThat(bench.hits()).isFalse();
    assertThat(bench.notices).anyMatch(notice -> notice.matches("optimizing anew.*" + why + ".*"));
    assertThat(bench.scaler.closings).isEqualTo(closings + 1);
  }

  @Test
  void aHitMustBeRightWithinTheLimitsAndAboutAsFast() {
    bench.settings = settings(Duration.ZERO, Tolerance.DEFAULT, Duration.ofMillis(7));
    bench.run();
    bench.scaler.openedError = 0.01;
    assertIsRefused("relative L2 error");
    bench.scaler.openedError = 0;
    bench.scaler.openedMillis = _ -> 8;
    assertIsRefused("P99");

    bench.settings = settings(Duration.ZERO, Tolerance.DEFAULT, null);
    bench.run();
    assertThat(bench.hits()).isTrue();
    bench.scaler.openedMillis = _ -> 20;
    assertIsRefused("a call now takes 20.0 ms");
  }

  @Test
  void noDamagedByteIsReadAsPartOfAnEntry() throws IOException {
    String report = Json.write(bench.run().report());
    String key = bench.key().id();
    byte[] whole = Files.readAllBytes(bench.entry());
    Path file = folder.resolve("damaged");
    int refused = 0;
    for (int at = 0; at < whole.length; at += 23) {
      byte[] flipped = whole.clone();
      flipped[at] ^= 1;
      for (byte[] bytes : List.of(flipped, Arrays.copyOf(whole, at))) {
        Path plan = Files.createTempDirectory(folder, "plan");
        Report read;
        try (EntryFile entry = new EntryFile(Files.write(file, bytes))) {
          EntryFile.Index index = entry.index(key);
          read = entry.report();
          entry.extract(index, plan);
        } catch (IOException | IllegalArgumentException _) {
          refused++;
          continue;
        }
        // What is left is damage to bytes that nothing reads, such as the times of members.
        assertThat(Json.write(read)).isEqualTo(report);
        assertThat(plan.resolve("data/factor")).hasContent("2.0");
      }
    }
    assertThat(refused).isGreaterThan(whole.length / 23);
  }

  @Test
  void aCorruptMisplacedOrNewerEntryIsReplaced() throws IOException {
    bench.run();
    byte[] other = Files.readAllBytes(bench.entry());
    bench.model = Bench.scaling(Tensor.of(Shape.of(), 3));
    bench.scaler.ballast = 10_000;
    bench.run();
    byte[] flipped = Files.readAllBytes(bench.entry());
    flipped[flipped.length - 15_000] ^= 1;
    try (var zip = new ZipOutputStream(Files.newOutputStream(bench.entry()))) {
      zip.putNextEntry(new ZipEntry("entry.json"));
      zip.write("{\"format\": 2, \"files\": 0}".getBytes(UTF_8));
    }
    byte[] newer = Files.readAllBytes(bench.entry());
    assertThat(new CacheFolder(bench.folder).list().getLast().problem()).contains("format 2");

    Map<String, byte[]> faults =
        Map.of("another key", other, "CRC", flipped, "format 2", newer, "missing", new byte[0]);
    for (Map.Entry<String, byte[]> fault : faults.entrySet()) {
      Files.write(bench.entry(), fault.getValue());
      assertThat(bench.hits()).isFalse();
      assertThat(bench.notices).anyMatch(notice -> notice.contains(fault.getKey()));
      assertThat(bench.hits()).isTrue();
    }
  }

  @Test
  void onlyTheCachesOwnFilesAreDeletedOrReplaced() throws IOException {
    bench.run();
    String name = bench.entry().getFileName().toString();
    Path inner = Files.createDirectory(bench.folder.resolve("0".repeat(64) + ".lathe-plan"));
    List<Path> foreign =
        List.of(
            inner.resolve(name),
            bench.folder.resolve("notes.txt"),
            bench.folder.resolve("mine.lathe-plan"),
            bench.folder.resolve(name + ".bak"),
            bench.folder.resolve(".lathe-" + "0".repeat(36) + ".tmp"));
    for (Path file : foreign) {
      Files.writeString(file, "mine");
    }
    Path entry = bench.entry();
    bench.workload = Bench.given("linked", 1, 1, 2);
    Files.createSymbolicLink(bench.entry(), foreign.get(1));
    bench.run();

    assertThat(new CacheFolder(bench.folder).clear().entries()).isOne();
    assertThat(entry).doesNotExist();
    assertThat(bench.entry()).isSymbolicLink();
    assertThat(foreign).allSatisfy(file -> assertThat(file).hasContent("mine"));
    assertThatThrownBy(() -> new CacheFolder(foreign.get(1)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("not a folder");
  }
}
