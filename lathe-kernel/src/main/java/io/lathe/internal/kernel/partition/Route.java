package io.lathe.internal.kernel.partition;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.partition.Part.Kind;
import io.lathe.model.Model;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The way through a model for one set of shapes.
 *
 * @param rest what is left after the legs, if that depends on shapes which they produce
 * @param readOnHost the values that a part on the CPU reads
 */
record Route(OnnxModel fixed, List<Leg> legs, Optional<Model> rest, Set<String> readOnHost)
    implements AutoCloseable {
  private Route(OnnxModel fixed, List<Leg> legs, Optional<Model> rest) {
    this(
        fixed,
        legs,
        rest,
        legs.stream()
            .filter(Leg::isOnCpu)
            .flatMap(leg -> leg.part().model().graph().inputs().stream())
            .collect(Collectors.toSet()));
  }

  /**
   * Divides a specialized model and prepares its parts.
   *
   * @param original the model for all shapes, which serves better if nothing goes to the GPU
   */
  static Route of(OnnxModel fixed, Optional<Model> original, Accelerator gpu, CpuStages cpu) {
    List<Part> parts = Partitioner.split(fixed, gpu.refusals(fixed));
    if (original.isPresent() && parts.size() == 1 && parts.getFirst().kind() == Kind.CPU) {
      Part all = new Part(Kind.CPU, fixed, parts.getFirst().reasons());
      return new Route(fixed, List.of(new Leg(all, cpu.whole(original.get()))), Optional.empty());
    }
    return open(fixed, parts, gpu, cpu);
  }

  /** Returns the part that is all of a model, on the CPU for one reason. */
  static Part onCpu(OnnxModel model, String reason) {
    SequencedMap<String, String> reasons = new LinkedHashMap<>();
    model.graph().nodes().forEach(node -> reasons.put(node.name(), reason));
    return new Part(Kind.CPU, model, reasons);
  }

  private static Route open(OnnxModel fixed, List<Part> parts, Accelerator gpu, CpuStages cpu) {
    List<Leg> legs = new ArrayList<>();
    Optional<Model> rest = Optional.empty();
    try {
      for (Part part : parts) {
        switch (part.kind()) {
          case CPU -> legs.add(new Leg(part, cpu.part(part.model())));
          case DEFERRED -> rest = Optional.of(Model.of(Transformers.expand(part.model())));
          case GPU -> legs.add(new Leg(part, gpu.open(part.model(), fixed)));
        }
      }
    } catch (RuntimeException | Error e) {
      close(legs);
      throw e;
    }
    return new Route(fixed, List.copyOf(legs), rest);
  }

  private static void close(List<Leg> legs) {
    legs.forEach(leg -> leg.stage().close());
  }

  @Override
  public void close() {
    close(legs);
  }
}
