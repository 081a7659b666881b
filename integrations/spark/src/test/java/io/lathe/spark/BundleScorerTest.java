package io.lathe.spark;

import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.make_date;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.when;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.plan.Plan;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Period;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.Metadata;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("spark")
class BundleScorerTest {
  @TempDir static Path folder;
  private static SparkSession spark;
  private static Path first;
  private static Path second;

  /** Not once for all, since the tests would then be missing from the count of skipped ones. */
  @BeforeEach
  void start() throws IOException {
    Fixtures.assumeRequired();
    if (spark != null) {
      return;
    }
    spark = Fixtures.session("local[2]", folder).getOrCreate();
    first = Fixtures.bag(folder.resolve("first"), "ort-default", 1);
    second = Fixtures.bag(folder.resolve("second"), "ort-default", 2);
  }

  @AfterAll
  static void stop() {
    if (spark != null) {
      spark.stop();
    }
  }

  /** Seven rows in nine partitions, so that some are empty. */
  @Test
  void twoBundlesOfOneNameScoreInTurnAndOtherColumnsPassThrough() {
    Metadata note = Metadata.fromJson("{\"unit\": \"m\"}");
    Dataset<Row> rows =
        spark
            .range(0, 7, 1, 9)
            .select(
                col("id").as("twin", note),
                struct(
                        make_date(lit(1582), lit(10), lit(10)),
                        lit(Period.ofYears(2)).cast("interval year"))
                    .as("twin"),
                when(col("id").notEqual(1), array(col("id").multiply(700))).as("a.b c"));
    Dataset<Row> once =
        BundleScorer.of(spark, first).input("ids", "a.b c").keepBadRows("why").score(rows);
    Dataset<Row> twice =
        BundleScorer.of(spark, second)
            .input("ids", "a.b c")
            .output("sum", "other")
            .keepBadRows("why not")
            .score(once);
    assertThat(twice.columns())
        .containsExactly("twin", "twin", "a.b c", "sum", "why", "other", "why not");
    assertThat(twice.schema().fields()).startsWith(rows.schema().fields());

    List<Row> scored =
        twice
            .toDF("id", "day", "ids", "sum", "why", "other", "again")
            .withColumn("day", col("day").cast("string"))
            .collectAsList();
    assertThat(scored).map(row -> row.getLong(0)).containsExactly(0L, 1L, 2L, 3L, 4L, 5L, 6L);
    assertThat(scored).map(row -> row.getString(1)).containsOnly("{1582-10-10, INTERVAL '2' YEAR}");
    try (Plan one = Bundle.open(first);
        Plan two = Bundle.open(second)) {
      for (int id : List.of(0, 2, 3, 4, 5)) {
        List<Long> ids = List.of(id * 700L);
        assertThat(scored.get(id).getList(3)).isEqualTo(Fixtures.alone(one, ids));
        assertThat(scored.get(id).getList(5)).isEqualTo(Fixtures.alone(two, ids));
        assertThat(scored.get(id).isNullAt(4)).isTrue();
      }
    }
    assertThat(scored.get(1).getString(4)).isEqualTo("the column 'a.b c' is null");
    assertThat(scored.get(6).getString(4)).contains("index 4200 is outside the table", "4000");
    assertThat(scored.get(6).isNullAt(3)).isTrue();
  }

  @Test
  void faultsShowOnTheDriver() throws IOException {
    BundleScorer scorer = BundleScorer.of(spark, first);
    assertThatThrownBy(() -> scorer.score(spark.range(1).toDF()))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("no column 'ids'");
    assertThatThrownBy(() -> scorer.batchRows(0)).isInstanceOf(BadInputException.class);
    assertThatThrownBy(() -> BundleScorer.of(spark, folder))
        .hasMessageContaining("is not a bundle");
    assertThatThrownBy(() -> BundleScorer.of(spark, damaged("on the driver")))
        .hasMessageContaining("is damaged");
  }

  @Test
  void aTaskCarriesOnlyAHandleAndTheExecutorChecksWhatItUnpacks(@TempDir Path root)
      throws IOException {
    Shipment shipment = ship(first);
    assertThat(shipment.pieces()).hasSizeGreaterThan(2);
    assertThat(ship(first).digest())
        .isEqualTo(shipment.digest())
        .isNotEqualTo(ship(second).digest());
    ByteArrayOutputStream sent = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(sent)) {
      out.writeObject(shipment);
    }
    assertThat(sent.size()).isLessThan(Fixtures.WORDS);

    Shipment damaged = ship(damaged("on the way"));
    assertThatThrownBy(() -> new Plans().borrow(damaged, root)).hasMessageContaining("is damaged");
    assertThat(root).isEmptyDirectory();
  }

  @Test
  void tasksShareAPlanAndOnlyIdlePlansAreClosed(@TempDir Path root) throws IOException {
    Shipment shipment = ship(first);
    Plans plans = new Plans();
    List<Plans.Shared> busy =
        Stream.generate(() -> shipment)
            .limit(4)
            .parallel()
            .map(each -> plans.borrow(each, root))
            .toList();
    assertThat(busy).map(Plans.Shared::plan).containsOnly(busy.getFirst().plan());
    busy.stream().skip(1).forEach(Plans.Shared::close);

    List<Plan> idle = new ArrayList<>();
    for (int i = 0; i < Plans.KEPT; i++) {
      try (var other =
          plans.borrow(new Shipment("other " + i, "", false, shipment.pieces()), root)) {
        idle.add(other.plan());
      }
    }
    assertThat(root.toFile().list()).hasSize(Plans.KEPT);
    assertThatThrownBy(() -> Fixtures.alone(idle.getFirst(), List.of(1L)))
        .isInstanceOf(IllegalStateException.class);
    assertThat(Fixtures.alone(busy.getFirst().plan(), List.of(1L)))
        .isEqualTo(Fixtures.alone(idle.get(1), List.of(1L)));
  }

  private static Shipment ship(Path bundle) {
    return Shipment.of(
        JavaSparkContext.fromSparkContext(spark.sparkContext()), bundle, "ort-default", 50_000);
  }

  private static Path damaged(String name) throws IOException {
    Path bundle = Fixtures.bag(folder.resolve(name), "ort-default", 1);
    try (Stream<Path> files = Files.walk(bundle)) {
      Path model = files.filter(file -> file.endsWith("model.onnx")).findAny().orElseThrow();
      byte[] bytes = Files.readAllBytes(model);
      bytes[bytes.length / 2] ^= 1;
      Files.write(model, bytes);
    }
    return bundle;
  }
}
