package io.lathe.internal.kernel.partition;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.util.SharedCache;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Stages on ONNX Runtime. A session is made for inputs of any size, so that stages which differ
 * only in their shapes share one, and with it one copy of the weights.
 */
public final class CpuStages {
  /** Folding makes small constants anew for each shape, so they are compared by content. */
  private static final long SMALL_BYTES = 1024;

  private final SharedCache<Object, Fallback> sessions = new SharedCache<>(0, Fallback::close);

  private record Content(
      List<Node> nodes, List<String> outputs, Map<String, TensorType> types, Map<String, ?> data) {}

  private final int threads;

  public CpuStages() {
    this(0);
  }

  /** With 0 {@code threads}, a session has one for each core that the process may use. */
  public CpuStages(int threads) {
    this.threads = threads;
  }

  /** Returns a stage for a model just as it is. */
  Stage whole(Model model) {
    return new Lazy(_ -> sessions.lease(model, () -> new Fallback(model, threads)));
  }

  /** Returns a stage for a part of a specialized model, which may hold fused nodes. */
  public Stage part(OnnxModel fused) {
    OnnxModel part = Transformers.expand(fused);
    return new Lazy(
        inputs -> {
          Graph graph = withFreeSizes(part.graph(), inputs);
          try {
            return sessions.lease(
                content(graph), () -> new Fallback(Model.of(part.withGraph(graph)), threads));
          } catch (BadInputException e) {
            throw new UnsupportedModelException("a part cannot run alone: " + e.getMessage(), e);
          }
        });
  }

  /** What an unknown operator returns has no type until it has run, so a call's inputs tell. */
  private static Graph withFreeSizes(Graph graph, Map<String, Tensor> inputs) {
    Map<String, TensorType> types = new LinkedHashMap<>();
    for (String output : graph.outputs()) {
      graph
          .type(output)
          .ifPresent(type -> types.put(output, new TensorType(type.dataType(), Optional.empty())));
    }
    inputs.forEach(
        (name, tensor) -> {
          Optional<List<Dim>> rank =
              graph
                  .type(name)
                  .flatMap(TensorType::dims)
                  .map(dims -> Collections.nCopies(dims.size(), new Dim.Unknown()));
          types.put(name, new TensorType(tensor.dataType(), rank));
        });
    // The parts of a container have the types that it declares.
    Container.among(graph, graph.inputs())
        .forEach(container -> container.parts(inputs.keySet()).forEach(types::remove));
    return graph.withTypes(types);
  }

  private static Content content(Graph graph) {
    Map<String, Object> data = new HashMap<>();
    graph
        .initializers()
        .forEach(
            (name, tensor) -> {
              boolean small =
                  tensor.dataType() != DataType.STRING && tensor.data().byteSize() <= SMALL_BYTES;
              data.put(
                  name,
                  small
                      ? List.of(tensor.type(), new Opaque(tensor.data().toArray(JAVA_BYTE)))
                      : tensor);
            });
    return new Content(graph.nodes(), graph.outputs(), graph.types(), data);
  }

  /** Takes its session at the first call. */
  private static final class Lazy implements Stage {
    private final Function<Map<String, Tensor>, SharedCache<Object, Fallback>.Lease> open;
    private final ReentrantLock opening = new ReentrantLock();
    private SharedCache<Object, Fallback>.@Nullable Lease session;

    Lazy(Function<Map<String, Tensor>, SharedCache<Object, Fallback>.Lease> open) {
      this.open = open;
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      Fallback ready;
      opening.lock();
      try {
        if (session == null) {
          session = open.apply(inputs);
        }
        ready = session.value();
      } finally {
        opening.unlock();
      }
      return ready.serve(inputs);
    }

    @Override
    public void close() {
      if (session != null) {
        session.close();
        session = null;
      }
    }
  }
}
