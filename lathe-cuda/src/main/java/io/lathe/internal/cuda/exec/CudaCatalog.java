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
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Which families compete for an operation, and which of them is used when nothing was tuned.
 *
 * @param templates the user's, which compete with all others but are never preferred untried
 */
public record CudaCatalog(Style style, Target target, CodeCache code, List<Template> templates) {
  private static final Family CUBLAS = new CublasFamily();

  /** Each wins on some shapes by far, but only a trial tells which. */
  private static final List<Family> SPECIALISTS =
      List.of(WARPGROUP_GEMM, Families.PERSISTENT_GEMM, Families.PATCH_CONV, Families.LATENCY_GEMM);

  /** Returns our own families that are worth timing, the one most likely to win first. */
  public List<Family> contenders(Operation operation) {
    if (operation.output().isStatus()) {
      return List.of(Families.PEAK);
    }
    List<Family> ranked =
        switch (operation) {
          case Contraction conv -> ranked(conv);
          case Merged _ -> Families.MERGING;
          default -> List.of();
        };
    return Stream.concat(ranked.stream(), Families.OTHERS.stream()).toList();
  }

  private List<Family> ranked(Contraction conv) {
    if (conv.storage() == ElementType.F8) {
      return List.of(Families.PERSISTENT_GEMM);
    }
    Family cudnn = new CudnnFamily(code, style.fuses());
    if (!style.fuses()) {
      return conv.output().rowPitch().isPresent()
          ? List.of(CUBLAS, cudnn)
          : List.of(Families.PLANAR_DEPTHWISE, cudnn);
    }
    if (conv.groups() > 1) {
      return List.of(DEPTHWISE, cudnn, Families.PATCH_DEPTHWISE);
    }
    return Stream.of(List.of(FIRST_CONV), likeliest(conv, cudnn), SPECIALISTS)
        .flatMap(List::stream)
        .toList();
  }

  private static List<Family> likeliest(Contraction conv, Family cudnn) {
    if (isSmall(conv)) {
      return List.of(DIRECT_CONV, IMPLICIT_GEMM, CUBLAS, cudnn);
    }
    boolean plain = conv.input().asView().isPresent() && conv.output().layout().isRowMajor();
    if (!conv.geometry().isPointwise()) {
      return plain ? List.of(cudnn, IMPLICIT_GEMM) : List.of(IMPLICIT_GEMM, cudnn);
    }
    // Where the library can do it all, it needs no compiling, which a new shape would wait for.
    return plain && CublasFamily.fuses(conv)
        ? List.of(CUBLAS, IMPLICIT_GEMM, cudnn)
        : List.of(IMPLICIT_GEMM, CUBLAS, cudnn);
  }

  /** Returns the runs of steps that some kernel could merge. */
  public Merges merges(Schedule schedule) {
    return new Merges(
        schedule, merged -> style.fuses() && byPreference(merged).iterator().hasNext());
  }

  /** Returns a schedule's steps, merged wherever a choice that exists on this machine says so. */
  public List<Step> arrange(Schedule schedule, Map<String, String> choices) {
    Map<String, Boolean> exists = new HashMap<>();
    Predicate<Operation> chosen =
        merged ->
            exists.computeIfAbsent(
                Task.key(merged),
                key -> choices.containsKey(key) && find(merged, choices.get(key)).isPresent());
    return new Merges(schedule, chosen).arrange(_ -> true);
  }

  /** Whether a convolution has so few rows or so little work that tensor cores gain nothing. */
  private static boolean isSmall(Contraction conv) {
    return conv.geometry().outputPixels() <= 4
        || conv.output().shape().size() * conv.depth() <= 1 << 23;
  }

  /** Returns the variants worth timing, in order of preference. */
  public List<Variant> candidates(Operation operation) {
    List<Variant> own = variants(contenders(operation).stream(), operation).toList();
    Stream<Family> rest =
        own.isEmpty() ? Stream.concat(Families.LAST_RESORTS.stream(), users()) : users();
    return operation.output().isStatus()
        ? own
        : Stream.concat(own.stream(), variants(rest, operation)).toList();
  }

  /** Returns the variants that are slow, but that no library can decline. */
  public List<Variant> lastResorts(Operation operation) {
    return variants(Families.LAST_RESORTS.stream(), operation).toList();
  }

  /** Returns all variants in order of preference, asking each family only when it is reached. */
  Iterable<Variant> byPreference(Operation operation) {
    return () -> variants(all(operation), operation).iterator();
  }

  /** Returns the variant with this id, if it exists on this machine. */
  public Optional<Variant> find(Operation operation, String id) {
    return all(operation)
        .filter(family -> family.owns(id))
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
