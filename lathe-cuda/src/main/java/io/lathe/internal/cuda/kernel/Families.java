package io.lathe.internal.cuda.kernel;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Elementwise;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.TemplateFamily;
import io.lathe.internal.kernel.template.TemplateLaunch;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Our own kernel templates. Each file beside this class with a line {@code @matches} competes for
 * what it matches. Only those that a plan prefers in a certain order are named here.
 */
public final class Families {
  private static final SortedMap<String, TemplateFamily> BUILT_IN = discover();

  public static final Family FIRST_CONV = own("first_conv");
  public static final Family DEPTHWISE = own("depthwise");
  public static final Family PLANAR_DEPTHWISE = own("planar_depthwise");
  public static final Family IMPLICIT_GEMM = own("implicit_gemm");
  public static final Family WARPGROUP_GEMM = own("warpgroup_gemm");
  public static final Family PERSISTENT_GEMM = own("persistent_gemm");
  public static final Family RESIDENT_GEMM = own("resident_gemm");
  public static final Family NORMED_GEMM = own("normed_gemm");
  public static final Family DIRECT_CONV = own("direct_conv");
  public static final Family PATCH_CONV = own("patch_conv");
  public static final Family PATCH_DEPTHWISE = own("patch_depthwise");
  public static final Family LATENCY_GEMM = own("latency_gemm");
  public static final Family GATE = own("gate");

  public static final Family PEAK = check("peak");
  private static final Family SPOIL = check("spoil");

  /** Those that run what nothing else can, however slowly. */
  public static final List<Family> LAST_RESORTS =
      List.of(DIRECT_CONV, own("direct_attention"), own("direct_packed_attention"));

  private static final List<Family> ELEMENTWISE = List.of(own("elementwise"), own("transpose"));

  /**
   * Those among which a convolution or product chooses by its shape, the most specialized first.
   */
  private static final List<Family> RANKED =
      List.of(
          FIRST_CONV,
          DEPTHWISE,
          PLANAR_DEPTHWISE,
          IMPLICIT_GEMM,
          WARPGROUP_GEMM,
          PERSISTENT_GEMM,
          RESIDENT_GEMM,
          NORMED_GEMM,
          PATCH_CONV,
          PATCH_DEPTHWISE,
          LATENCY_GEMM,
          GATE);

  /** Those that can do a convolution together with its neighbours, the likeliest first. */
  public static final List<Family> MERGING =
      List.of(
          FIRST_CONV,
          GATE,
          PATCH_DEPTHWISE,
          LATENCY_GEMM,
          NORMED_GEMM,
          PATCH_CONV,
          IMPLICIT_GEMM,
          WARPGROUP_GEMM);

  /** All that are not named above, in the order of their files. */
  public static final List<Family> OTHERS =
      BUILT_IN.values().stream()
          .<Family>map(family -> family)
          .filter(family -> !RANKED.contains(family) && !LAST_RESORTS.contains(family))
          .toList();

  /** All of them, the most specialized first. */
  public static final List<Family> ALL =
      Stream.of(RANKED, OTHERS, LAST_RESORTS).flatMap(List::stream).toList();

  /** The element-wise templates are the same for every GPU. */
  private static final Target ANY = new Target(0, 1, 0);

  private Families() {}

  private static SortedMap<String, TemplateFamily> discover() {
    SortedMap<String, TemplateFamily> found = new TreeMap<>();
    for (String file : Resources.list(Families.class, "lathe.h")) {
      if (file.endsWith(".cu") && Sources.file(file).contains("// @matches ")) {
        found.put(file, of(Template.parse(file, Sources.file(file), true)));
      }
    }
    return found;
  }

  private static Family own(String name) {
    return Objects.requireNonNull(BUILT_IN.get(name + ".cu"), name);
  }

  /** A check serves the one purpose for which it is asked. */
  private static Family check(String name) {
    return of(Template.parse(name + ".cu", Sources.file("checks/" + name + ".cu"), true));
  }

  public static TemplateFamily of(Template template) {
    Template whole = template;
    for (String header : Sources.templateParts()) {
      if (template.text().contains("#include \"" + header + "\"")) {
        whole = whole.including(Sources.file(header));
      }
    }
    return new TemplateFamily(whole, Families::copy);
  }

  /** Returns the kernel that writes a formula's value to a view. */
  public static Launch copy(Formula value, View output) {
    return first(ELEMENTWISE, new Elementwise(value, output));
  }

  /** Returns the kernel that fills an output with NaN if the call's status shows a failure. */
  public static Launch spoil(View output) {
    Formula nanIfFailed =
        new Formula(
            List.of(
                new Formula.Load(Buffer.Status.word(Buffer.Status.BAD_INDEX, output.dims())),
                new Formula.Load(Buffer.Status.word(Buffer.Status.HIDDEN, output.dims())),
                new Formula.Real(Float.NaN),
                new Formula.Real(0),
                new Formula.Apply("logical_or", List.of(0, 1), ElementType.BOOL),
                new Formula.Apply("where", List.of(4, 2, 3), ElementType.F32)));
    return first(List.of(SPOIL), new Elementwise(nanIfFailed, output));
  }

  private static Launch first(List<Family> families, Operation operation) {
    return families.stream()
        .flatMap(family -> family.variants(operation, ANY).stream())
        .findFirst()
        .orElseThrow()
        .launches()
        .get()
        .getFirst();
  }

  /** Whether a kernel waits for the one before it by itself, and so may be started early. */
  public static boolean awaitsPrevious(TemplateLaunch kernel) {
    return kernel.template().words().contains("await_previous_kernel");
  }
}
