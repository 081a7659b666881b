package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ort.OrtTracer;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.Tracer;
import io.lathe.model.Model;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Records a plan with a user's kernels, which are nodes of an ONNX Runtime session like any other.
 */
public final class CpuTracer implements Tracer {
  @Override
  public boolean traces(Provider provider) {
    return provider instanceof CpuProvider;
  }

  @Override
  public Recording record(Provider provider, Path folder, boolean trusted, Tracer.Request request)
      throws IOException {
    SavedCpuPlan saved = SavedCpuPlan.read(folder, trusted);
    Map<String, Shape> shapes = Schedule.shapes(request.inputs());
    Optional<SavedCpuPlan.Session> session =
        saved.sessions().stream().filter(each -> each.shapes().equals(shapes)).findFirst();
    if (session.isEmpty()) {
      if (CustomOperator.anyIn(saved.model().onnx())) {
        throw new BadInputException(
            "a bundle with custom operators is profiled in the shapes that it was made for: "
                + saved.sessions().stream().map(SavedCpuPlan.Session::shapes).toList());
      }
      return OrtTracer.record(
          saved.model(), Cpu.current().settings().withoutSpinning(), List.of(), request);
    }
    Specialized model = Specialized.of(saved.model().onnx(), shapes);
    CpuCatalog catalog = new CpuCatalog(saved.templates(), saved.cpu().target());
    Map<String, String> choices = session.get().choices();
    for (Task task : Specialized.tasks(List.of(model))) {
      String id = choices.get(task.key());
      if (id == null
          ? !CpuCatalog.isStandard(task.operation())
          : !catalog.variants(task.operation()).containsKey(id)) {
        throw new BadInputException(
            "some of the bundle's kernel choices do not exist with this Lathe: optimize the model again");
      }
    }
    Graft graft = model.with(catalog, choices);
    Libraries libraries =
        new Libraries(Cpu.current().isLike(saved.cpu()) ? saved.code() : Map.of(), Compiler::find);
    return OrtTracer.record(
        Model.of(graft.model()),
        session.get().settings().fitted(saved.cpu().cores(), OpenOptions.defaults()),
        graft.operators(libraries),
        request);
  }
}
