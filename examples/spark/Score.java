import static org.apache.spark.sql.functions.array;

import io.lathe.spark.BundleScorer;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Scores a table of cutting tools, in which one reading is missing.
 *
 * <pre>
 * ./lathe optimize examples/spark/wear.onnx --shape readings=64x3 --device cpu --out build/wear
 * scripts/spark examples/spark/Score.java build/wear examples/spark/tools.csv
 * </pre>
 */
public class Score {
  public static void main(String[] args) {
    if (args.length != 2) {
      System.err.println("usage: Score.java BUNDLE TOOLS.csv");
      System.exit(2);
    }
    SparkSession spark = SparkSession.builder().appName("tool wear").getOrCreate();
    try {
      Dataset<Row> tools =
          spark
              .read()
              .option("header", true)
              .schema("tool string, hours int, vibration double, celsius double")
              .csv(args[1])
              .withColumn("readings", array("hours", "vibration", "celsius"));
      BundleScorer.of(spark, Path.of(args[0]))
          .keepBadRows("error")
          .score(tools)
          .select("tool", "worn", "error")
          .show(false);
    } finally {
      spark.stop();
    }
  }
}
