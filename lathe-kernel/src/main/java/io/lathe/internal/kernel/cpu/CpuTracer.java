package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.SavedPlan;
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
    SavedPlan<CpuIndex> saved = CpuIndex.FORMAT.read(folder, trusted);
    Map<String, Shape> shapes = Schedule.shapes(request.inputs());
    Optional<CpuIndex.Session> session =
        saved.index().sessions().stream().filter(each -> each.shapes().equals(shapes)).findFirst();
    if (session.isEmpty()) {
      if (CustomOperator.anyIn(saved.model().onnx())) {
        throw new BadInputException(
            "a bundle with custom operators is profiled in the shapes that it was made for: "
                + saved.index().sessions().stream().map(CpuIndex.Session::shapes).toList());
      }
      return OrtTracer.record(
          saved.model(), Cpu.current().settings().withoutSpinning(), List.of(), request);
    }
    Specialized model = Specialized.of(saved.model().onnx(), shapes);
    Catalog catalog = CpuFamilies.catalog(saved.templates(), saved.index().cpu().target());
    Map<String, String> choices = session.get().choices();
    for (Task task : model.tasks()) {
      String id = choices.get(task.key());
      if (id == null
          ? !CpuFamilies.isStandard(task.operation())
          : catalog.find(task.operation(), id).isEmpty()) {
        throw new BadInputException(
            "some of the bundle's kernel choices do not exist with this Lathe: optimize the model again");
      }
    }
    Graft graft = model.with(catalog, choices);
    Libraries libraries =
        new Libraries(
            Cpu.current().isLike(saved.index().cpu()) ? saved.code() : Map.of(), Compiler::find);
    return OrtTracer.record(
        Model.of(graft.model()),
        session.get().settings().fitted(saved.index().cpu().cores(), OpenOptions.defaults()),
        graft.operators(libraries),
        request);
  }
}
