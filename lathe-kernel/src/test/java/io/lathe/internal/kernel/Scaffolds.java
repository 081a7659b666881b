package io.lathe.internal.kernel;

import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.workshop.Scaffold;
import io.lathe.plan.Device;
import java.util.List;
import java.util.Set;

/** The scaffolds, and what to try them on. */
public final class Scaffolds {
  public static final boolean EVERYWHERE = Boolean.getBoolean("lathe.allCases");

  /** Between them these take every branch of every scaffold. */
  private static final Set<String> QUICK =
      Set.of(
          "stem on bytes",
          "strided and dilated",
          "grouped",
          "gemm with every option",
          "pools",
          "reductions",
          "classifier",
          "resizes",
          "broadcasts and masks",
          "channels last from the caller",
          "attention with a bias",
          "causal attention",
          "attention with every key hidden",
          "attention that shows its weights",
          "packed attention",
          "packed causal attention with odd heads",
          "norms");

  private Scaffolds() {}

  public static List<Template> all(Device device) {
    return Operations.PATTERNS.stream()
        .filter(pattern -> !pattern.equals(Custom.PATTERN))
        .map(pattern -> new Scaffold(pattern, device))
        .map(scaffold -> Template.parse(scaffold.file(), scaffold.text(), false))
        .toList();
  }

  /** Returns a part of the cases, or with {@code -Dlathe.allCases} all of them. */
  public static List<ModelCase> cases() {
    List<String> primitive = PrimitiveCases.all().stream().map(ModelCase::name).toList();
    return Cases.all().stream()
        .filter(each -> EVERYWHERE ? !primitive.contains(each.name()) : QUICK.contains(each.name()))
        .toList();
  }
}
