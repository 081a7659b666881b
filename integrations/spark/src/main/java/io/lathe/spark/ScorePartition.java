package io.lathe.spark;

import io.lathe.error.LatheException;
import io.lathe.plan.Plan;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkFiles;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;

/**
 * What a task runs.
 *
 * @param promised the schema that the driver has worked out from the manifest
 */
record ScorePartition(Shipment bundle, StructType given, Options options, StructType promised)
    implements MapPartitionsFunction<Row, Row> {
  @Override
  public Iterator<Row> call(Iterator<Row> rows) {
    if (!rows.hasNext()) {
      return rows;
    }
    TaskContext task = TaskContext.get();
    ResourceInformation gpus = task.resourcesJMap().get("gpu");
    ExecutorGpu.claim(
        gpus == null ? List.of() : List.of(gpus.addresses()),
        bundle.provider(),
        System.getProperties());
    Plans.Shared shared = Plans.OF_THIS_JVM.borrow(bundle, Path.of(SparkFiles.getRootDirectory()));
    task.addTaskCompletionListener((TaskCompletionListener) _ -> shared.close());
    Plan plan = shared.plan();
    BatchLayout layout = BatchLayout.of(plan.signature(), given, options);
    if (!layout.schema().equals(promised)) {
      throw new LatheException(
          "the plan gives %s, which is not what the bundle's manifest says: %s"
              .formatted(layout.schema().catalogString(), promised.catalogString()));
    }
    Batches batches = new Batches(plan, layout);
    return new ScoredRows(rows, layout, batches, options.badRows(), task.partitionId());
  }
}
