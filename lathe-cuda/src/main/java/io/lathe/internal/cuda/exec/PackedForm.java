package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.pack.PackedModel;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** A model on the GPU that does no work on padding, for the calls whose masks allow that. */
public final class PackedForm implements AutoCloseable {
  private static final int REHEARSALS = 16_000;

  private final Engine engine;
  private final PackedModel model;
  private final GeneralForm form;
  private final TokenScanner scanner;

  /** Takes over closing the form, which is the packed model's. */
  public PackedForm(Engine engine, PackedModel model, GeneralForm form) {
    this.engine = engine;
    this.model = model;
    this.form = form;
    this.scanner =
        new TokenScanner(engine.backend(), model.mask(), input(model.mask().input()).type());
  }

  /** Returns the shapes of a packed model's inputs, from the original's and the real tokens. */
  public static Map<String, Shape> shapes(
      PackedModel model, Map<String, Shape> original, long tokens) {
    Shape mask = Objects.requireNonNull(original.get(model.mask().input()));
    Map<String, Shape> all = new HashMap<>(original);
    all.put(model.rows(), Shape.of(tokens));
    all.put(model.offsets(), Shape.of(mask.dim(0) + 1));
    all.put(model.places(), mask);
    return all;
  }

  public GeneralForm form() {
    return form;
  }

  public Map<String, byte[]> code() {
    Map<String, byte[]> all = new HashMap<>(form.code());
    all.putAll(scanner.code());
    return all;
  }

  private View input(String name) {
    return Objects.requireNonNull(form.schedule().inputs().get(name));
  }

  private Optional<Binding> bind(Map<String, Shape> shapes) {
    return model.model().bind(shapes).map(Binding::new);
  }

  /** Runs a call from the host, if it can be packed. */
  Optional<Tensors> run(Map<String, Tensor> inputs) {
    return Optional.ofNullable(inputs.get(model.mask().input()))
        .flatMap(model::index)
        .flatMap(
            index -> {
              Map<String, Tensor> all = new HashMap<>(inputs);
              all.putAll(index);
              return bind(Schedule.shapes(all)).flatMap(binding -> form.run(binding, all));
            });
  }

  /**
   * Queues a call on device tensors, and returns whether it could be packed. It waits until the
   * stream has got to the call, as the kernels' grids depend on what the mask holds.
   */
  boolean enqueue(
      Map<String, DeviceTensor> inputs,
      Map<String, Shape> shapes,
      Map<Buffer, Long> edges,
      long stream) {
    DeviceTensor mask = Objects.requireNonNull(inputs.get(model.mask().input()));
    if (mask.shape().size() > Buffer.MAX_ELEMENTS) {
      return false;
    }
    return engine.inContext(
        context ->
            scanner
                .scan(context, mask, stream)
                .filter(found -> enqueue(context, found, shapes, edges, stream))
                .isPresent());
  }

  private Optional<Executable> call(Map<String, Shape> shapes, long tokens) {
    return bind(shapes(model, shapes, tokens)).flatMap(form::queued);
  }

  /** Has the JIT compile what follows the count of the tokens, as the GPU idles meanwhile. */
  void rehearse(Map<String, Shape> shapes) {
    long positions = Objects.requireNonNull(shapes.get(model.mask().input())).size();
    for (int round = 0; round < REHEARSALS; round++) {
      var _ = call(shapes, positions - round % positions);
    }
  }

  // An open call finds its edges by name, and hashing them would leave the GPU idle for longer.
  @SuppressWarnings("IdentityHashMapUsage")
  private boolean enqueue(
      Context context,
      TokenScanner.Found found,
      Map<String, Shape> shapes,
      Map<Buffer, Long> edges,
      long stream) {
    Optional<Executable> call = call(shapes, found.tokens());
    if (call.isEmpty()) {
      return false;
    }
    Map<Buffer, Long> all = new IdentityHashMap<>(edges);
    all.put(input(model.rows()).buffer(), found.rows());
    all.put(input(model.offsets()).buffer(), found.offsets());
    all.put(input(model.places()).buffer(), found.places());
    engine.enqueue(context, call.get(), all, stream);
    return true;
  }

  @Override
  public void close() {
    scanner.close();
    form.close();
  }
}
