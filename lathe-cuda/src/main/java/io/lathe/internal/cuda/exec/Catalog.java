package io.lathe.internal.cuda.exec;

import static io.lathe.internal.cuda.kernel.Families.DEPTHWISE;
import static io.lathe.internal.cuda.kernel.Families.DIRECT_CONV;
import static io.lathe.internal.cuda.kernel.Families.FIRST_CONV;
import static io.lathe.internal.cuda.kernel.Families.IMPLICIT_GEMM;

import io.lathe.internal.cuda.kernel.DirectConvKernel;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.kernel.Family;
import io.lathe.internal.cuda.kernel.Target;
import io.lathe.internal.cuda.kernel.Variant;
import io.lathe.internal.cuda.library.CodeCache;
import io.lathe.internal.cuda.library.CublasFamily;
import io.lathe.internal.cuda.library.CudnnFamily;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Operation.Convolution;
import io.lathe.internal.cuda.lower.Style;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Which families compete for an operation, and which of them is used when nothing was tuned. */
public record Catalog(Style style, Target target, CodeCache code) {
  private static final Family CUBLAS = new CublasFamily();

  /** Returns the name under which tuning records know an operation. */
  public static String key(Operation operation) {
    return Digest.of(operation.toString());
  }

  /** Returns the families worth timing, the one most likely to win first. */
  public List<Family> contenders(Operation operation) {
    if (!(operation instanceof Convolution conv)) {
      return Families.OTHERS;
    }
    Family cudnn = new CudnnFamily(code, style.fuses());
    if (!style.fuses()) {
      return conv.output().rowPitch().isPresent() ? List.of(CUBLAS, cudnn) : List.of(cudnn);
    }
    if (conv.groups() > 1) {
      return List.of(DEPTHWISE, cudnn);
    }
    if (DirectConvKernel.suits(conv)) {
      return List.of(FIRST_CONV, DIRECT_CONV, IMPLICIT_GEMM, CUBLAS, cudnn);
    }
    boolean plain = conv.input().asView().isPresent() && conv.output().layout().isRowMajor();
    if (!conv.geometry().isPointwise()) {
      return plain
          ? List.of(FIRST_CONV, cudnn, IMPLICIT_GEMM)
          : List.of(FIRST_CONV, IMPLICIT_GEMM, cudnn);
    }
    // Where the library can do it all, it needs no compiling, which a new shape would wait for.
    return plain && CublasFamily.fuses(conv)
        ? List.of(FIRST_CONV, CUBLAS, IMPLICIT_GEMM, cudnn)
        : List.of(FIRST_CONV, IMPLICIT_GEMM, CUBLAS, cudnn);
  }

  /** Returns all variants in order of preference, asking each family only when it is reached. */
  Iterable<Variant> byPreference(Operation operation) {
    return () ->
        all(operation).flatMap(family -> family.variants(operation, target).stream()).iterator();
  }

  /** Returns the variant with this id, if it exists on this machine. */
  Optional<Variant> find(Operation operation, String id) {
    return all(operation)
        .filter(family -> (id + " ").startsWith(family.name() + " "))
        .flatMap(family -> family.variants(operation, target).stream())
        .filter(variant -> variant.id().equals(id))
        .findFirst();
  }

  private Stream<Family> all(Operation operation) {
    return Stream.concat(contenders(operation).stream(), Stream.of(DIRECT_CONV)).distinct();
  }
}
