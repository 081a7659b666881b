package io.lathe.internal.profile;

import io.lathe.internal.text.Numbers;
import io.lathe.internal.trace.NodeWork;
import io.lathe.profile.CallProfile.Advice;
import io.lathe.profile.CallProfile.Kernel;
import io.lathe.profile.CallProfile.Totals;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/**
 * Says what the figures speak for. Each rule needs a cost that was measured, and gives its size.
 */
final class Advisor {
  /** A gain under this share of a call is not worth a change. */
  private static final double WORTHWHILE = 0.05;

  /** A kernel that is faster than this share of its ceiling has little left to give. */
  private static final double SLOW = 0.5;

  private final Totals totals;
  private final List<Kernel> kernels;
  private final List<Advice> advice = new ArrayList<>();

  /** Converts the profiler's times to those of a real call, where it has made them longer. */
  private final double scale;

  private Advisor(Totals totals, List<Kernel> kernels) {
    this.totals = totals;
    this.kernels = kernels;
    this.scale = scale(totals);
  }

  /**
   * A real call may hide its copies behind the kernels. That makes no kernel shorter, so on a GPU
   * the kernels are held against the call without copies.
   */
  private static double scale(Totals totals) {
    Double resident = totals.residentMs();
    if (resident == null) {
      return totals.callMs() / (totals.callMs() - Math.min(totals.unexplainedMs(), 0));
    }
    double traced = totals.kernelsMs() + Objects.requireNonNullElse(totals.gapsMs(), 0.0);
    return Math.min(Math.min(resident, totals.callMs()) / traced, 1);
  }

  /**
   * Returns the advice, the largest gain first.
   *
   * @param optimized whether Lathe has made or chosen the plan, so that a fused attention has had
   *     its chance
   */
  static List<Advice> advise(Totals totals, List<Kernel> kernels, boolean optimized) {
    Advisor advisor = new Advisor(totals, kernels);
    boolean onGpu = totals.copiesMs() != null;
    advisor.copies();
    advisor.gaps();
    advisor.removable(
        "fallback",
        "nodes that fall back to the CPU",
        "replace them in the model, or write kernels for them (docs/kernels.md)");
    advisor.removable(
        "shape",
        "kernels that only compute shapes",
        "run lathe optimize with the shapes that you serve, which folds them");
    advisor.removable(
        "layout",
        "kernels that only move or reorder values",
        onGpu
            ? "keep one layout through the model, and avoid transposes between its layers"
            : "avoid transposes, concatenations, and operators between convolutions that lack a blocked layout");
    if (!optimized) {
      advisor.attention();
    }
    advisor.elementwise();
    advisor.slowestForItsWork();
    return advisor.advice.stream()
        .sorted(Comparator.comparingDouble(Advice::gainMs).reversed())
        .toList();
  }

  private void copies() {
    Double resident = totals.residentMs();
    Double transfers = totals.copiesMs();
    if (resident != null) {
      double gain = totals.callMs() - resident;
      add(
          "copies, with the host's work and waiting around them, are %s of a call%s"
              .formatted(
                  share(gain),
                  transfers == null || transfers >= gain
                      ? ""
                      : " (the transfers alone %s)".formatted(share(transfers))),
          "pass device tensors, with DevicePlan.enqueue",
          gain,
          true);
    }
  }

  private void gaps() {
    Double gaps = totals.gapsMs();
    if (gaps != null) {
      add(
          "the GPU idles between kernels for %s of a call".formatted(share(gaps * scale)),
          "put several requests in one batch, which pays for each launch once",
          gaps * scale,
          false);
    }
  }

  private void removable(String kind, String what, String remedy) {
    double gain = scale * Analysis.millis(those(kernel -> kernel.kind().equals(kind)));
    add("%s are %s of a call".formatted(what, share(gain)), remedy, gain, false);
  }

  /** A softmax between two products, with whatever scales and masks its scores. */
  private void attention() {
    double millis = 0;
    int product = -1;
    for (int i = 0; i < kernels.size(); i++) {
      String op = kernels.get(i).op();
      if (op.equals("MatMul") && product >= 0) {
        List<Kernel> between = kernels.subList(product + 1, i);
        if (between.stream().anyMatch(kernel -> kernel.op().equals("Softmax"))) {
          millis += Analysis.millis(between.stream().filter(Advisor::fusesIntoAttention).toList());
        }
      }
      // Any other layer shows that the two products are not those of one attention.
      product = op.equals("MatMul") ? i : op.matches(".*(Conv|Gemm).*") ? -1 : product;
    }
    add(
        "the softmax, masks and reshapes between attention's products are %s of a call"
            .formatted(share(millis * scale)),
        "run lathe optimize, which races a fused attention",
        millis * scale,
        false);
  }

  private static boolean fusesIntoAttention(Kernel kernel) {
    return !kernel.kind().equals("compute")
        || kernel.op().equals("Softmax")
        || NodeWork.ELEMENTWISE.contains(kernel.op());
  }

  private void elementwise() {
    List<Kernel> light =
        those(
            kernel ->
                kernel.kind().equals("compute") && NodeWork.ELEMENTWISE.contains(kernel.op()));
    double gain = scale * Analysis.millis(light);
    add(
        "element-wise work, in %s, is %s of a call"
            .formatted(Numbers.count(light.size(), "kernel"), share(gain)),
        "fuse it into the kernels beside it: lathe ops lists those, and starts a kernel for one",
        gain,
        false);
  }

  private void slowestForItsWork() {
    Analysis.groups(
            those(
                kernel ->
                    kernel.kind().equals("compute")
                        && !NodeWork.ELEMENTWISE.contains(kernel.op())
                        && kernel.floorMs() != null
                        && kernel.floorMs() < SLOW * kernel.ms()),
            Kernel::op)
        .forEach(
            group -> {
              double floor = Objects.requireNonNull(group.floorMs());
              add(
                  "%s of the %s kernels, with %s of a call, %s %s of the roofline"
                      .formatted(
                          group.kernels(),
                          group.name(),
                          share(group.ms() * scale),
                          group.kernels() == 1 ? "reaches" : "reach",
                          Numbers.percent(floor / group.ms())),
                  "try a larger batch, lathe tune, or a kernel of your own",
                  (group.ms() - floor) * scale,
                  false);
            });
  }

  private List<Kernel> those(Predicate<Kernel> test) {
    return kernels.stream().filter(test).toList();
  }

  private void add(String finding, String remedy, double gain, boolean measured) {
    if (gain >= WORTHWHILE * totals.callMs()) {
      advice.add(new Advice(finding, remedy, gain, measured));
    }
  }

  private String share(double millis) {
    return Numbers.number("%.0f%%", 100 * millis / totals.callMs());
  }
}
