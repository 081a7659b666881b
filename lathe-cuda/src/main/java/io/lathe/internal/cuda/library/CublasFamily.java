package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.size.Size;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/**
 * Products and 1×1 convolutions through cuBLASLt, with bias, residual and activation as its
 * epilogue.
 */
public final class CublasFamily implements Family {
  @Override
  public String name() {
    return "cublaslt";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return variants(operation, target, Size::value);
  }

  /** With open sizes, no algorithm is taken that needs a workspace, as that grows with them. */
  @Override
  public List<Variant> variants(Operation operation, Target target, ToLongFunction<Size> typical) {
    if (!(operation instanceof Contraction conv)
        || conv.groups() != 1
        || !conv.geometry().isPointwise()) {
      return List.of();
    }
    Optional<StandardEpilogue> fused = epilogue(conv);
    List<Variant> variants = variants(conv, fused, typical);
    return variants.isEmpty() && fused.isPresent()
        ? variants(conv, Optional.empty(), typical)
        : variants;
  }

  /** Whether cuBLASLt can apply all of a convolution's epilogue itself. */
  public static boolean fuses(Contraction conv) {
    return epilogue(conv).isPresent();
  }

  private static Optional<StandardEpilogue> epilogue(Contraction conv) {
    return StandardEpilogue.match(conv)
        .filter(e -> CublasProduct.ACTIVATIONS.containsKey(e.activation()));
  }

  private List<Variant> variants(
      Contraction conv, Optional<StandardEpilogue> fused, ToLongFunction<Size> typical) {
    List<MemorySegment> algorithms;
    try (CublasProduct product = new CublasProduct(new Staged(conv, false, fused))) {
      algorithms = product.algorithms(typical);
    } catch (CudaException e) {
      if (Staged.isOnlyDeclined(e, fused.isPresent())) {
        return List.of();
      }
      throw e;
    }
    return IntStream.range(0, algorithms.size())
        .filter(i -> conv.isFixed() || CublasProduct.workspaceBytes(algorithms.get(i)) == 0)
        .mapToObj(
            i ->
                variant(
                    (fused.isPresent() ? "fused" : "bare") + " algorithm=" + i,
                    Staged.revision(CublasLt.get().version(), conv, fused),
                    () -> launches(new Staged(conv, false, fused), algorithms.get(i))))
        .toList();
  }

  private static List<Launch> launches(Staged staged, MemorySegment algorithm) {
    return staged.around(new CublasProduct(staged).call(algorithm));
  }
}
