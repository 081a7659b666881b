package io.lathe.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.bundle.Bundle;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Two workers on loopback, each with a made-up GPU and an executor process of two tasks. */
@Tag("spark")
class ClusterTest {
  private static final int ROWS = 3000;
  private static final int PARTITIONS = 12;

  @TempDir Path folder;

  @Test
  @Timeout(600)
  void withAnExecutorKilledInMidJobTheResultsAreThoseOfOneProcess() throws Exception {
    Fixtures.assumeRequired();
    Random random = new Random(1);
    List<Row> rows = new ArrayList<>();
    List<List<?>> expected = new ArrayList<>();
    try (Plan plan = Bundle.open(Fixtures.bag(folder.resolve("alone"), "ort-default", 7))) {
      for (int id = 0; id < ROWS; id++) {
        List<Long> ids = random.longs(random.nextInt(1, 5), 0, Fixtures.WORDS).boxed().toList();
        boolean bad = id % 100 == 50;
        rows.add(RowFactory.create(id, bad ? new long[] {Fixtures.WORDS} : ids.toArray()));
        if (!bad) {
          expected.add(List.of(id, ids, Fixtures.alone(plan, ids)));
        }
      }
    }

    List<SparkListenerTaskEnd> ended = new CopyOnWriteArrayList<>();
    String killed;
    try (SparkSession spark = cluster()) {
      spark
          .sparkContext()
          .addSparkListener(
              new SparkListener() {
                @Override
                public void onTaskEnd(SparkListenerTaskEnd end) {
                  ended.add(end);
                }
              });
      LongAccumulator dropped = spark.sparkContext().longAccumulator();
      Dataset<Row> scored =
          BundleScorer.of(spark, Fixtures.bag(folder.resolve("shipped"), "probe", 7))
              .batchRows(16)
              .dropBadRows(dropped)
              .score(
                  spark.createDataFrame(
                      JavaSparkContext.fromSparkContext(spark.sparkContext())
                          .parallelize(rows, PARTITIONS),
                      StructType.fromDDL("id int, ids array<bigint>")));
      // So an executor can have the bundle only from the broadcast.
      Files.move(folder.resolve("shipped"), folder.resolve("gone"));
      Future<List<Row>> job = CompletableFuture.supplyAsync(scored::collectAsList);
      killed = killTheStalledExecutor(job);

      assertThat(
              job.get().stream()
                  .<List<?>>map(row -> List.of(row.get(0), row.getList(1), row.getList(2)))
                  .toList())
          .isEqualTo(expected);
      assertThat(dropped.value()).isEqualTo(ROWS / 100);
    }

    // Stopping the session has delivered every event.
    List<Integer> lost =
        ended.stream()
            .filter(end -> end.reason() instanceof ExecutorLostFailure)
            .map(end -> end.taskInfo().index())
            .toList();
    assertThat(lost).isNotEmpty();
    assertThat(ended)
        .filteredOn(end -> end.taskInfo().successful() && end.taskInfo().attemptNumber() > 0)
        .extracting(end -> end.taskInfo().index())
        .containsAll(lost);

    // A line is a process and a GPU: the one that Lathe was told to use, or the task's.
    List<String> opened = Files.readAllLines(folder.resolve("opened"));
    List<String> tasks = Files.readAllLines(folder.resolve("tasks"));
    assertThat(opened).contains(killed).allMatch(line -> line.matches("\\d+ GPU-\\d+"));
    assertThat(opened)
        .map(ClusterTest::pid)
        .doesNotHaveDuplicates()
        .doesNotContain(ProcessHandle.current().pid());
    assertThat(opened.stream().map(line -> line.substring(line.indexOf(' '))).distinct())
        .hasSize(2);
    assertThat(tasks).hasSizeGreaterThan(PARTITIONS).hasSameElementsAs(opened);
  }

  private String killTheStalledExecutor(Future<?> job) throws Exception {
    Path stalled = folder.resolve("stalled");
    while (stalled.toFile().length() == 0) {
      if (job.isDone()) {
        job.get();
        throw new AssertionError("the job ended before an executor stalled");
      }
      Thread.sleep(20);
    }
    String line = Files.readString(stalled).strip();
    ProcessHandle executor =
        ProcessHandle.current()
            .descendants()
            .filter(child -> child.pid() == pid(line))
            .findAny()
            .orElseThrow();
    assertThat(executor.destroyForcibly()).isTrue();
    executor.onExit().get();
    return line;
  }

  private static long pid(String line) {
    return Long.parseLong(line.substring(0, line.indexOf(' ')));
  }

  private SparkSession cluster() throws IOException {
    // A worker wants an installation, but takes the class path from the job.
    Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    Path discovery =
        Files.writeString(
            folder.resolve("gpus.sh"),
            """
            #!/bin/sh
            echo '{"name": "gpu", "addresses": ["GPU-'$$'"]}'
            """);
    assertThat(discovery.toFile().setExecutable(true)).isTrue();
    return Fixtures.session("local-cluster[2,2,512]", folder)
        .config("spark.worker.resource.gpu.amount", 1)
        .config("spark.worker.resource.gpu.discoveryScript", discovery.toString())
        .config("spark.executor.resource.gpu.amount", 1)
        .config("spark.task.resource.gpu.amount", 0.5)
        .config("spark.executor.cores", 2)
        .config("spark.executor.memory", "512m")
        .config("spark.cores.max", 4)
        .config("spark.scheduler.minRegisteredResourcesRatio", 1)
        .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "300s")
        .config("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .config(
            "spark.executor.extraJavaOptions",
            "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC '-D%s=%s'"
                .formatted(ProbeProvider.FOLDER, folder))
        .getOrCreate();
  }
}
