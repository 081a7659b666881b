package io.lathe.internal.noise;

import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** A plan of a model with {@link SeededNoise}, which draws a seed for each call that has none. */
public final class FreshSeeds implements Plan {
  private final Plan plan;
  private final Signature signature;

  private FreshSeeds(Plan plan) {
    this.plan = plan;
    this.signature = signature(plan.signature());
  }

  /** Returns the plan itself unless it takes a seed. */
  public static Plan around(Plan plan) {
    return plan.signature().input(SeededNoise.SEED).isPresent() ? new FreshSeeds(plan) : plan;
  }

  /** Returns a signature in which any seed is optional. */
  public static Signature signature(Signature seeded) {
    return new Signature(
        seeded.inputs().stream()
            .map(
                in ->
                    in.name().equals(SeededNoise.SEED) ? new Port(in.name(), in.type(), true) : in)
            .toList(),
        seeded.outputs());
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    long seed = ThreadLocalRandom.current().nextLong(Integer.MAX_VALUE);
    return plan.run(SeededNoise.complete(inputs, signature, seed));
  }

  @Override
  public long repeatedCalls() {
    return plan.repeatedCalls();
  }

  @Override
  public void close() {
    plan.close();
  }
}
