package io.lathe.internal.cuda.exec;

import static io.lathe.internal.cuda.kernel.Families.DEPTHWISE;
import static io.lathe.internal.cuda.kernel.Families.DIRECT_CONV;
import static io.lathe.internal.cuda.kernel.Families.FIRST_CONV;
import static io.lathe.internal.cuda.kernel.Families.IMPLICIT_GEMM;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.CodeCache;
import io.lathe.internal.cuda.library.CublasFamily;
import io.lathe.internal.cuda.library.CudnnFamily;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Operation.Convolution;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Target;
import io.lathe.internal.kernel.template.Variant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Which families compete for an operation, and which of them is used when nothing was tuned. */
public record Catalog(Style style, Target target, CodeCache code) {
  private static final Family CUBLAS = new CublasFamily();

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
    if (isSmall(conv)) {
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

  /** Whether a convolution has so few rows or so little work that tensor cores gain nothing. */
  private static boolean isSmall(Convolution conv) {
    return conv.geometry().outputPixels() <= 4
        || conv.output().shape().size() * conv.depth() <= 1 << 23;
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
    return Stream.concat(contenders(operation).stream(), Families.LAST_RESORTS.stream()).distinct();
  }
}
