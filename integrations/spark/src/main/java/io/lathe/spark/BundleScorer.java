package io.lathe.spark;

import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.model.Signature;
import java.nio.file.Path;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.LongAccumulator;

/**
 * Scores DataFrames with a bundle: columns feed the model's inputs, and its outputs are appended.
 *
 * <pre>{@code
 * Dataset<Row> scored = BundleScorer.of(spark, bundle).input("image", "pixels").score(rows);
 * }</pre>
 *
 * <p>A scorer is immutable, and stays on the driver. Those made from it share its broadcast.
 */
public final class BundleScorer {
  private final Shipment bundle;
  private final Signature signature;
  private final Options options;

  private BundleScorer(Shipment bundle, Signature signature, Options options) {
    this.bundle = bundle;
    this.signature = signature;
    this.options = options;
  }

  /**
   * Checks the bundle in a folder of the driver's, and broadcasts it. The driver does not open its
   * plan, so it needs no GPU. The folder is not read again.
   *
   * @throws BadInputException if the folder is not a bundle, or is damaged
   */
  public static BundleScorer of(SparkSession spark, Path bundle) {
    var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    // Each further round takes a further save that replaces the bundle meanwhile.
    while (true) {
      String plan = Shipment.planOf(bundle);
      try {
        Bundle.Description description = Bundle.describe(bundle);
        Shipment shipment =
            Shipment.of(context, bundle, description.provider(), Shipment.PIECE_BYTES);
        if (plan.equals(Shipment.planOf(bundle))) {
          return new BundleScorer(shipment, description.signature(), Options.DEFAULT);
        }
        shipment.destroy();
      } catch (BadInputException e) {
        if (plan.equals(Shipment.planOf(bundle))) {
          throw e;
        }
      }
    }
  }

  /** Feeds an input from a column. By default, an input takes the column of its own name. */
  public BundleScorer input(String input, String column) {
    return with(options.withInput(input, column));
  }

  /**
   * Appends an output as a column. Once any is named, only those named are appended. By default,
   * all are, under their own names.
   */
  public BundleScorer output(String output, String column) {
    return with(options.withOutput(output, column));
  }

  /** Sets the most rows in a call, which is 64 by default. A model's fixed batch size wins. */
  public BundleScorer batchRows(int rows) {
    if (rows < 1) {
      throw new BadInputException("batchRows must be at least 1, not " + rows);
    }
    return with(options.withBatchRows(rows));
  }

  /**
   * Gives a bad row null outputs, instead of failing the job.
   *
   * @param errorColumn a new column for the reason, which is null in a good row
   */
  public BundleScorer keepBadRows(String errorColumn) {
    return with(options.withBadRows(new BadRows.Keep(errorColumn)));
  }

  /**
   * Leaves bad rows out, instead of failing the job.
   *
   * @param dropped counts them each time that Spark computes their partition
   */
  public BundleScorer dropBadRows(LongAccumulator dropped) {
    if (!dropped.isRegistered()) {
      throw new BadInputException("make the accumulator with SparkContext.longAccumulator()");
    }
    return with(options.withBadRows(new BadRows.Drop(dropped)));
  }

  /**
   * Lets the executors open a bundle that holds a user's kernels: see {@link Bundle#openTrusted}.
   */
  public BundleScorer trustKernels() {
    return new BundleScorer(bundle.withTrust(), signature, options);
  }

  /**
   * Returns the rows, in their order, with the outputs appended. This starts no job.
   *
   * @throws BadInputException if the columns do not fit the model, or it has no batch axis
   */
  public Dataset<Row> score(Dataset<Row> rows) {
    StructType given = rows.schema();
    StructType scored = BatchLayout.of(signature, given, options).schema();
    ScorePartition task = new ScorePartition(bundle, given, options, scored);
    return restore(rows.as(encoder(given)).mapPartitions(task, encoder(numbered(scored))), scored);
  }

  /** Where rows are encoded, Spark's optimizer mixes up columns of one name. */
  private static StructType numbered(StructType schema) {
    StructType numbered = new StructType();
    for (StructField field : schema.fields()) {
      numbered = numbered.add("_lathe_" + numbered.size(), field.dataType(), field.nullable());
    }
    return numbered;
  }

  /** Puts back the names, and what an encoder drops: metadata, collations and intervals' units. */
  private static Dataset<Row> restore(Dataset<Row> rows, StructType schema) {
    Column[] columns = new Column[schema.size()];
    for (int i = 0; i < columns.length; i++) {
      StructField encoded = rows.schema().apply(i);
      StructField field = schema.apply(i);
      Column column = new Column(encoded.name());
      if (!encoded.dataType().equals(field.dataType())) {
        column = column.cast(field.dataType());
      }
      columns[i] = column.as(field.name(), field.metadata());
    }
    return rows.select(columns);
  }

  /** By default Spark decodes to java.sql's dates, which move those of 5 to 14 October 1582. */
  private static Encoder<Row> encoder(StructType schema) {
    SQLConf javaTime = new SQLConf();
    javaTime.setConfString("spark.sql.datetime.java8API.enabled", "true");
    return SQLConf.withExistingConf(javaTime, () -> Encoders.row(schema));
  }

  private BundleScorer with(Options changed) {
    return new BundleScorer(bundle, signature, changed);
  }
}
