package io.lathe.internal.cuda.kernel;

import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Target;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.TemplateFamily;
import java.util.List;
import java.util.stream.Stream;

/** Our own kernel templates. */
public final class Families {
  public static final Family FIRST_CONV = own("first_conv");
  public static final Family DEPTHWISE = own("depthwise");
  public static final Family PLANAR_DEPTHWISE = own("planar_depthwise");
  public static final Family IMPLICIT_GEMM = own("implicit_gemm");
  public static final Family WARPGROUP_GEMM = own("warpgroup_gemm");
  public static final Family PERSISTENT_GEMM = own("persistent_gemm");
  public static final Family DIRECT_CONV = own("direct_conv");

  private static final List<Family> ELEMENTWISE = List.of(own("elementwise"), own("transpose"));

  /** One for each kind of operation that is not a convolution. */
  public static final List<Family> OTHERS =
      Stream.concat(
              ELEMENTWISE.stream(),
              Stream.of(
                      "attention",
                      "batched_product",
                      "normalize",
                      "pool",
                      "reduce",
                      "resize",
                      "softmax")
                  .map(Families::own))
          .toList();

  /** Those that run what nothing else can, however slowly. */
  public static final List<Family> LAST_RESORTS = List.of(DIRECT_CONV, own("direct_attention"));

  /** All of them, the most specialized first. */
  public static final List<Family> ALL =
      Stream.of(
              List.of(
                  FIRST_CONV,
                  DEPTHWISE,
                  PLANAR_DEPTHWISE,
                  IMPLICIT_GEMM,
                  WARPGROUP_GEMM,
                  PERSISTENT_GEMM),
              OTHERS,
              LAST_RESORTS)
          .flatMap(List::stream)
          .toList();

  /** The element-wise templates are the same for every GPU. */
  private static final Target ANY = new Target(0, 1, 0);

  private Families() {}

  private static Family own(String name) {
    return of(Template.parse(name + ".cu", Sources.file(name + ".cu"), true));
  }

  /** The feeder is the one header that uses a template's constants. */
  public static Family of(Template template) {
    boolean feeds = template.text().contains("#include \"feeder.cuh\"");
    return new TemplateFamily(
        feeds ? template.including(Sources.file("feeder.cuh")) : template, Families::copy);
  }

  /** Returns the kernel that writes a formula's value to a view. */
  public static Launch copy(Formula value, View output) {
    Operation operation = new Operation.Elementwise(value, output);
    return ELEMENTWISE.stream()
        .flatMap(family -> family.variants(operation, ANY).stream())
        .findFirst()
        .orElseThrow()
        .launches()
        .get()
        .getFirst();
  }

  /** Whether a kernel waits for the one before it by itself, and so may be started early. */
  public static boolean awaitsPrevious(Kernel kernel) {
    return kernel.template().words().contains("await_previous_kernel");
  }
}
