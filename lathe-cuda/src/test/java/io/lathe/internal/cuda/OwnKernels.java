package io.lathe.internal.cuda;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Implements schedules with our own kernels alone, which needs no library and no GPU. */
final class OwnKernels {
  static final Target H100 = new Target(90, 132, 232448);

  private OwnKernels() {}

  /** Returns the kernels of each step's most specialized family, in the variant that is picked. */
  static List<Kernel> of(Schedule schedule, Target target, Function<List<Variant>, Variant> pick) {
    return schedule.steps().stream()
        .map(
            step ->
                (step.operation().output().isStatus()
                        ? Stream.of(Families.PEAK)
                        : Families.ALL.stream())
                    .map(family -> family.variants(step.operation(), target))
                    .filter(variants -> !variants.isEmpty())
                    .findFirst()
                    .orElseThrow())
        .flatMap(variants -> pick.apply(variants).launches().get().stream())
        .map(Kernel.class::cast)
        .toList();
  }
}
