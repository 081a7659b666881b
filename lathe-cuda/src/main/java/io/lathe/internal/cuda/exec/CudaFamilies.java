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
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Template;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Which of our kernels and of NVIDIA's libraries compete for an operation, and in what order. */
public record CudaFamilies(Style style, CodeCache code, boolean openSizes)
    implements Catalog.DeviceFamilies {
  private static final Family CUBLAS = new CublasFamily();

  /**
   * A call of cuBLASLt takes the host 20 µs, and does not overlap the kernels around it. No trial
   * shows that, and it outweighs any gain on fewer multiply-adds than these.
   */
  private static final long MIN_LIBRARY_WORK = 16L << 30;

  private static final long FEW_ROWS = 64;
  private static final long MAX_DIRECT_WORK = 1 << 26;

  /** Each wins on some shapes by far, but only a trial tells which. */
  private static final List<Family> SPECIALISTS =
      List.of(
          WARPGROUP_GEMM,
          Families.PERSISTENT_GEMM,
          Families.RESIDENT_GEMM,
          Families.PATCH_CONV,
          Families.LATENCY_GEMM);

  public static Catalog catalog(
      Style style, Target target, CodeCache code, List<Template> templates) {
    return new Catalog(style, target, new CudaFamilies(style, code, false), templates);
  }

  @Override
  public CudaFamilies forOpenSizes() {
    return new CudaFamilies(style, code, true);
  }

  /** Whether a large convolution runs in the kernel of last resort. */
  static boolean hasSlowStep(LoadedSteps loaded) {
    return IntStream.range(0, loaded.steps.size())
        .anyMatch(
            i ->
                DIRECT_CONV.owns(loaded.ordered.get(i).id())
                    && loaded.steps.get(i).operation() instanceof Contraction conv
                    && work(conv) > MAX_DIRECT_WORK);
  }

  @Override
  public List<Family> lastResorts() {
    return Families.LAST_RESORTS;
  }

  @Override
  public Family of(Template template) {
    return Families.of(template);
  }

  @Override
  public List<Family> contenders(Operation operation) {
    if (operation.output().isStatus()) {
      return List.of(Families.PEAK);
    }
    List<Family> ranked =
        switch (operation) {
          case Contraction conv -> openSizes ? rankedForOpenSizes(conv) : ranked(conv);
          case Merged _ -> Families.MERGING;
          default -> List.of();
        };
    return Stream.concat(ranked.stream(), Families.OTHERS.stream()).toList();
  }

  /**
   * cuDNN needs its sizes ahead, so even a plain plan takes our kernels. Without a CUDA graph,
   * cuBLASLt costs the host more than a small product costs the GPU. A size class gets few trials,
   * so the kernel whose first variant is most often near the best comes first.
   */
  private List<Family> rankedForOpenSizes(Contraction conv) {
    boolean ours =
        conv.storage() == ElementType.F16
            && conv.inChannels() % 8 == 0
            && conv.outChannels() % 8 == 0;
    boolean library = !style.fuses() || !ours || work(conv) >= MIN_LIBRARY_WORK;
    Stream<Family> likeliest =
        style.fuses() && ours && conv.groups() == 1
            ? Stream.of(
                FIRST_CONV,
                Families.PERSISTENT_GEMM,
                Families.PATCH_CONV,
                conv.output().rows() <= FEW_ROWS ? Families.LATENCY_GEMM : WARPGROUP_GEMM)
            : Stream.empty();
    Stream<Family> anyShape =
        Stream.of(FIRST_CONV, DEPTHWISE, IMPLICIT_GEMM)
            .filter(_ -> conv.storage() != ElementType.F8);
    return Stream.of(likeliest, ranked(conv).stream(), anyShape)
        .flatMap(each -> each)
        .filter(family -> library || !family.equals(CUBLAS))
        .distinct()
        .toList();
  }

  private static long work(Contraction conv) {
    return conv.output().shape().size() * conv.depth();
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

  /** Whether a convolution has so few rows or so little work that tensor cores gain nothing. */
  private static boolean isSmall(Contraction conv) {
    return conv.geometry().outputPixels() <= 4 || work(conv) <= 1 << 23;
  }
}
