package io.lathe.internal.cuda.exec;

import static io.lathe.internal.cuda.kernel.Families.DEPTHWISE;
import static io.lathe.internal.cuda.kernel.Families.DIRECT_CONV;
import static io.lathe.internal.cuda.kernel.Families.FIRST_CONV;
import static io.lathe.internal.cuda.kernel.Families.IMPLICIT_GEMM;
import static io.lathe.internal.cuda.kernel.Families.WARPGROUP_GEMM;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.CodeCache;
import io.lathe.internal.cuda.library.CublasFamily;
import io.lathe.internal.cuda.library.CudnnFamily;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Operation.Convolution;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Target;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Which families compete for an operation, and which of them is used when nothing was tuned.
 *
 * @param templates the user's, which compete with all others but are never preferred untried
 */
public record Catalog(Style style, Target target, CodeCache code, List<Template> templates) {
  private static final Family CUBLAS = new CublasFamily();

  /** Returns our own families that are worth timing, the one most likely to win first. */
  public List<Family> contenders(Operation operation) {
    if (!(operation instanceof Convolution conv)) {
      return Families.OTHERS;
    }
    Family cudnn = new CudnnFamily(code, style.fuses());
    if (!style.fuses()) {
      return conv.output().rowPitch().isPresent()
          ? List.of(CUBLAS, cudnn)
          : List.of(Families.PLANAR_DEPTHWISE, cudnn);
    }
    if (conv.groups() > 1) {
      return List.of(DEPTHWISE, cudnn);
    }
    if (isSmall(conv)) {
      return List.of(
          FIRST_CONV,
          DIRECT_CONV,
          IMPLICIT_GEMM,
          CUBLAS,
          cudnn,
          WARPGROUP_GEMM,
          Families.PERSISTENT_GEMM);
    }
    boolean plain = conv.input().asView().isPresent() && conv.output().layout().isRowMajor();
    if (!conv.geometry().isPointwise()) {
      return plain
          ? List.of(FIRST_CONV, cudnn, IMPLICIT_GEMM, WARPGROUP_GEMM)
          : List.of(FIRST_CONV, IMPLICIT_GEMM, cudnn, WARPGROUP_GEMM);
    }
    // Where the library can do it all, it needs no compiling, which a new shape would wait for.
    return plain && CublasFamily.fuses(conv)
        ? List.of(
            FIRST_CONV, CUBLAS, IMPLICIT_GEMM, cudnn, WARPGROUP_GEMM, Families.PERSISTENT_GEMM)
        : List.of(
            FIRST_CONV, IMPLICIT_GEMM, CUBLAS, cudnn, WARPGROUP_GEMM, Families.PERSISTENT_GEMM);
  }

  /** Whether a convolution has so few rows or so little work that tensor cores gain nothing. */
  private static boolean isSmall(Convolution conv) {
    return conv.geometry().outputPixels() <= 4
        || conv.output().shape().size() * conv.depth() <= 1 << 23;
  }

  /** Returns the variants worth timing, in order of preference. */
  public List<Variant> candidates(Operation operation) {
    List<Variant> own = variants(contenders(operation).stream(), operation).toList();
    Stream<Family> rest =
        own.isEmpty() ? Stream.concat(Families.LAST_RESORTS.stream(), users()) : users();
    return Stream.concat(own.stream(), variants(rest, operation)).toList();
  }

  /** Returns all variants in order of preference, asking each family only when it is reached. */
  Iterable<Variant> byPreference(Operation operation) {
    return () -> variants(all(operation), operation).iterator();
  }

  /** Returns the variant with this id, if it exists on this machine. */
  public Optional<Variant> find(Operation operation, String id) {
    return all(operation)
        .filter(family -> (id + " ").startsWith(family.name() + " "))
        .flatMap(family -> family.variants(operation, target).stream())
        .filter(variant -> variant.id().equals(id))
        .findFirst();
  }

  private Stream<Family> all(Operation operation) {
    return Stream.of(contenders(operation).stream(), Families.LAST_RESORTS.stream(), users())
        .flatMap(families -> families)
        .distinct();
  }

  private Stream<Family> users() {
    return templates.stream().map(Families::of);
  }

  private Stream<Variant> variants(Stream<Family> families, Operation operation) {
    return families.flatMap(family -> family.variants(operation, target).stream());
  }
}
