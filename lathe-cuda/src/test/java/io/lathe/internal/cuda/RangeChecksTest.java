package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.LatheException;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.Safeguards;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What kernels report of calls unlike their samples, on a machine without a GPU. */
class RangeChecksTest {
  private static final String STATUS = "status";

  private static List<Kernel> kernels(Schedule schedule) {
    return OwnKernels.of(schedule, OwnKernels.H100, List::getFirst);
  }

  /** Returns a call as {@code enqueue} makes it, with the status as one more output. */
  private static Emulator.Job job(Schedule schedule, ModelCase test) {
    List<Kernel> kernels = new ArrayList<>(kernels(schedule));
    schedule.outputs().values().forEach(output -> kernels.add((Kernel) Families.spoil(output)));
    Map<String, View> outputs = new LinkedHashMap<>(schedule.outputs());
    outputs.put(STATUS, new View(new Buffer.Status(), 0, Layout.rowMajor(Shape.of(4))));
    return new Emulator.Job(test.inputs(), kernels, outputs);
  }

  private static void assertRight(Map<String, Tensor> outputs, ModelCase test, String label) {
    assertThat(outputs.remove(STATUS).toLongs()).as("%s %s", test, label).containsOnly(0);
    ModelCase.assertAgrees(test + " " + label, outputs, test.expected(), Style.FUSED);
  }

  @Test
  @Tag("gxx")
  void aCallOutOfRangeIsReportedLeavesNoWrongNumberAndIsRightInTheWideForm(@TempDir Path folder)
      throws Exception {
    Emulator.assumeAvailable(folder);
    List<UnseenCalls.Pair> pairs = UnseenCalls.outOfRange();
    List<Emulator.Job> jobs = new ArrayList<>();
    for (UnseenCalls.Pair pair : pairs) {
      Schedule narrow = pair.sample().lower(Style.FUSED);
      jobs.add(job(narrow, pair.sample()));
      jobs.add(job(narrow, pair.later()));
      jobs.add(job(narrow.safeguards().wider().orElseThrow().get(), pair.later()));
    }
    List<Map<String, Tensor>> results = Emulator.run(jobs, folder);
    for (int i = 0; i < pairs.size(); i++) {
      ModelCase later = pairs.get(i).later();
      Map<String, Tensor> failed = results.get(3 * i + 1);
      assertRight(results.get(3 * i), pairs.get(i).sample(), "on the sample");
      assertThat(failed.get(STATUS).toLongs()).as(later.name()).contains(1);
      UnseenCalls.assertNanOrRight(later.name(), failed, later.expected());
      assertRight(results.get(3 * i + 2), later, "in the wide form");
    }
  }

  @Test
  @Tag("gxx")
  void whatTheGraphShowsToNeedFp32IsRightAtOnceAndABadIndexIsNamed(@TempDir Path folder)
      throws Exception {
    Emulator.assumeAvailable(folder);
    List<ModelCase> cases = new ArrayList<>();
    UnseenCalls.keptWide().forEach(pair -> cases.add(pair.later()));
    cases.addAll(List.of(UnseenCalls.badIndex().sample(), UnseenCalls.badIndex().later()));
    List<Map<String, Tensor>> results =
        Emulator.run(cases.stream().map(c -> job(c.lower(Style.FUSED), c)).toList(), folder);

    for (int i = 0; i < cases.size() - 1; i++) {
      assertRight(results.get(i), cases.get(i), "");
    }
    assertThat(results.getLast().get(STATUS).toLongs()).startsWith(50L << 32 | 1, 50);
    assertThat(cases.getLast().lower(Style.FUSED).safeguards().tables()).hasSize(1);
  }

  @Test
  @Tag("gxx")
  void primitivesReportWhatTheOracleRefuses(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    Map<String, Function<Net, String>> models = new LinkedHashMap<>();
    models.put("index 3 is outside", n -> n.op("GatherND", n.input(3, 4), longs(n, 3)));
    models.put(
        "index -5 is outside", n -> n.op("ScatterElements", n.input(4), longs(n, -5), n.input(1)));
    models.put("index 2 is outside", n -> n.op("Gather", n.longs(7, 8), longs(n, 2)));
    models.put("by zero", n -> n.op("Mod", longs(n, 1), longs(n, 0)));
    models.put("by -1", n -> n.op("Div", longs(n, Long.MIN_VALUE), longs(n, -1)));
    List<ModelCase> cases = new ArrayList<>();
    models.forEach(
        (message, body) -> {
          Net n = new Net(1);
          cases.add(n.build(message, n.with("Cast", "to=1", body.apply(n))));
        });
    List<Map<String, Tensor>> results =
        Emulator.run(cases.stream().map(c -> job(c.lower(Style.FUSED), c)).toList(), folder);

    for (int i = 0; i < cases.size(); i++) {
      ModelCase test = cases.get(i);
      long[] status = results.get(i).get(STATUS).toLongs();
      Safeguards.Table table =
          test.lower(Style.FUSED).safeguards().tables().get((int) status[0] - 1);
      assertThat(table.error(status[1], status[0] >> 32)).hasMessageContaining(test.name());
      assertThatThrownBy(test::expected).isInstanceOf(LatheException.class);
    }
  }

  private static String longs(Net n, long value) {
    return n.input(Tensor.ofLongs(Shape.of(1), value));
  }

  @Test
  @Tag("gxx")
  void anOverflowIsReportedThoughOnlyPositionsLeaveTheModel(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<Emulator.Job> jobs = new ArrayList<>();
    for (String op : List.of("ArgMax", "TopK")) {
      Net n = new Net(1);
      String x = n.input(n.noise(1e6, 0, 4, 16));
      for (int layer = 0; layer < 5; layer++) {
        x = n.linear(n.op("Relu", x), 16);
      }
      ModelCase test =
          n.build(op, op.equals("TopK") ? n.many(op, 2, "", x, n.longs(2)).getLast() : n.op(op, x));
      Schedule schedule = test.lower(Style.FUSED);
      jobs.add(
          new Emulator.Job(
              test.inputs(),
              kernels(schedule),
              Map.of(STATUS, new View(new Buffer.Status(), 0, Layout.rowMajor(Shape.of(4))))));
    }
    assertThat(Emulator.run(jobs, folder))
        .allSatisfy(
            result -> assertThat(result.get(STATUS).toLongs()[Buffer.Status.HIDDEN]).isOne());
  }

  @Test
  @Tag("nvrtc")
  void theChecksCompile() {
    OnGpu.assumeNvrtc();
    ModelCase quiet = UnseenCalls.outOfRange().getLast().sample();
    ModelCase lookup = UnseenCalls.badIndex().sample();
    List<Kernel> kernels =
        Stream.of(quiet, lookup)
            .flatMap(c -> job(c.lower(Style.FUSED), c).kernels().stream())
            .toList();
    MachineCode compiler = new MachineCode(OwnKernels.H100, Map.of());

    assertThat(kernels).map(Kernel::name).contains("peak", "spoil");
    assertThat(Parallel.map(kernels, kernel -> compiler.get(kernel.source())))
        .allSatisfy(cubin -> assertThat(cubin).startsWith(0x7f, 'E', 'L', 'F'));
  }

  @Test
  void whatIsProvedToFitIsNotChecked() {
    Net n = new Net(1);
    String norm = n.op("LayerNormalization", n.input(5, 32), n.weight(1, 32), n.weight(0.3, 32));
    ModelCase proved = n.build("proved", n.linear(n.op("Relu", n.linear(norm, 64)), 8));
    Net m = new Net(1);
    ModelCase open = m.build("open", m.linear(m.op("Relu", m.linear(m.input(5, 32), 64)), 8));

    assertThat(kernels(proved.lower(Style.FUSED)))
        .noneMatch(RangeChecksTest::guards)
        .noneMatch(kernel -> kernel.operands().stream().anyMatch(View::isStatus));
    assertThat(kernels(open.lower(Style.FUSED))).anyMatch(RangeChecksTest::guards);
  }

  private static boolean guards(Kernel kernel) {
    return kernel.source().contains("= op::nan_if_infinite(");
  }
}
