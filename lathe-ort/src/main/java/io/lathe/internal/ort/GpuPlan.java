package io.lathe.internal.ort;

import io.lathe.internal.util.Scratch;
import io.lathe.internal.util.Unreachable;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.lang.ref.Cleaner;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A session on the GPU, with where its nodes run and the folder in which it caches engines. */
final class GpuPlan implements Plan {
  private final OrtPlan plan;
  private final Assignments assignments;
  private final Scratch scratch;
  private final Cleaner.Cleanable removal;

  /** Takes over closing the plan and the scratch folder. */
  GpuPlan(OrtPlan plan, Assignments assignments, Scratch scratch) {
    this.plan = plan;
    this.assignments = assignments;
    this.scratch = scratch;
    this.removal = Unreachable.then(plan, scratch::close);
  }

  static Path enginesIn(Path folder) {
    return folder.resolve("engines");
  }

  Assignments assignments() {
    return assignments;
  }

  EngineCache engines() throws IOException {
    return EngineCache.read(enginesIn(scratch.folder()));
  }

  List<String> cachedFiles() {
    String[] names = enginesIn(scratch.folder()).toFile().list();
    return names == null ? List.of() : List.of(names);
  }

  @Override
  public Signature signature() {
    return plan.signature();
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return plan.run(inputs);
  }

  @Override
  public void close() {
    plan.close();
    removal.clean();
  }
}
