import io.lathe.Decision;
import io.lathe.Lathe;
import io.lathe.Workload;
import io.lathe.bundle.Bundle;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.plan.Plan;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;

/**
 * Optimizes a model with one float input, saves a bundle, and runs it as a service would.
 *
 * <pre>
 * ./lathe demo --save-model build/demo.onnx
 * scripts/java examples/OptimizeAndRun.java build/demo.onnx build/example
 * </pre>
 */
void main(String[] args) {
  if (args.length != 2) {
    System.err.println("usage: OptimizeAndRun.java MODEL.onnx BUNDLE");
    System.exit(2);
  }
  Model model = Model.read(Path.of(args[0]));
  Path bundle = Path.of(args[1]);
  Port input = model.signature().inputs().getFirst();
  Map<String, Tensor> sample = Map.of(input.name(), noise(input));

  // Once, on the kind of machine that will serve the model.
  try (Decision decision = Lathe.optimize(model, Workload.of(sample))) {
    IO.println(decision.reason());
    decision.saveBundle(bundle);
  }

  // In the service.
  try (Plan plan = Bundle.open(bundle);
      Tensors outputs = plan.run(sample)) {
    outputs
        .asMap()
        .forEach((name, y) -> IO.println(name + " is " + y + " and begins with " + y.getDouble(0)));
  }
}

/** Stands in for a real image. Each size that the model leaves open, such as the batch, is 1. */
Tensor noise(Port input) {
  Shape shape =
      Shape.of(
          input.type().dims().orElseThrow().stream()
              .mapToLong(dim -> dim instanceof Dim.Fixed(long size) ? size : 1)
              .toArray());
  Random random = new Random(0);
  float[] values = new float[(int) shape.size()];
  for (int i = 0; i < values.length; i++) {
    values[i] = (float) random.nextGaussian();
  }
  return Tensor.of(shape, values);
}
