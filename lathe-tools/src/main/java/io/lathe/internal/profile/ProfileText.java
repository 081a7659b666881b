package io.lathe.internal.profile;

import static io.lathe.internal.text.Numbers.millis;

import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.profile.CallProfile;
import io.lathe.profile.CallProfile.Group;
import io.lathe.profile.CallProfile.Kernel;
import io.lathe.profile.CallProfile.Totals;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A profile for the terminal. */
public final class ProfileText {
  private static final int CHART_WIDTH = 72;

  /** A longer name loses its start, which it shares with most others. */
  private static final int NAME_WIDTH = 32;

  private static final String LEVELS = "_.:-=+*#";

  private final CallProfile profile;
  private final int top;
  private final double traced;

  private ProfileText(CallProfile profile, int top) {
    this.profile = profile;
    this.top = top;
    this.traced = Analysis.millis(profile.kernels());
  }

  /** Returns the text, with at most {@code top} rows in each table. */
  public static String of(CallProfile profile, int top) {
    ProfileText text = new ProfileText(profile, top);
    String kernels =
        profile.kernels().isEmpty()
            ? ""
            : Table.blocks(
                text.base(),
                text.groups("pass", profile.passes()),
                text.groups("operator", profile.operators()),
                text.modules(),
                text.kernels(),
                text.memory(),
                text.advice());
    return Table.blocks(
        text.head(), text.totals(), kernels, Table.paragraphs(profile.notes().stream()));
  }

  private String head() {
    String inputs =
        profile.inputs().entrySet().stream()
            .limit(top)
            .map(each -> each.getKey() + " " + each.getValue())
            .collect(Collectors.joining(", "));
    CallProfile.Roofline roofline = profile.roofline();
    return Table.paragraph("Plan: %s; %s".formatted(profile.provider(), profile.method()))
        + (inputs.isEmpty()
            ? ""
            : Table.paragraph(
                "Inputs: " + inputs + (profile.inputs().size() > top ? " and more" : "")))
        + (roofline == null
            ? ""
            : Table.paragraph(
                "Roofline: %s GFLOP/s and %s GB/s, measured on %s"
                    .formatted(
                        Numbers.rate(roofline.flopsPerSecond() / 1e9),
                        Numbers.rate(roofline.bytesPerSecond() / 1e9),
                        roofline.machine())));
  }

  private String totals() {
    Totals totals = profile.totals();
    Table table = new Table("time", ">ms", ">of a call", "");
    row(
        table,
        "real call",
        totals.callMs(),
        "median of %s; quartiles %s-%s"
            .formatted(
                Numbers.count(totals.calls(), "call"),
                millis(totals.callP25Ms()),
                millis(totals.callP75Ms())));
    if (!profile.kernels().isEmpty()) {
      long count =
          profile.kernels().stream().filter(kernel -> !kernel.kind().equals("copy")).count();
      row(
          table,
          "kernels",
          totals.kernelsMs(),
          "%s; %s MFLOP, %s MiB"
              .formatted(
                  Numbers.count(count, "kernel"),
                  mega(totals.flops()),
                  Numbers.mebibytes(totals.bytes())));
      row(table, "launch gaps", totals.gapsMs(), "the GPU idles between kernels");
      row(table, "copies", totals.copiesMs(), "between the host and the GPU");
      row(
          table,
          "unexplained",
          totals.unexplainedMs(),
          totals.unexplainedMs() < 0
              ? "the parts add up to more: profiler's cost, overlap or noise"
              : "outside the kernels, or noise");
      row(table, "on device tensors", totals.residentMs(), "with no profiler on");
      row(
          table,
          "traced call",
          totals.tracedCallMs(),
          "median of %s under the profiler".formatted(Numbers.count(totals.tracedCalls(), "call")));
    }
    return table.toText();
  }

  private void row(Table table, String name, @Nullable Double millis, String remark) {
    if (millis != null) {
      table.add(
          name,
          (millis < 0 ? "-" : "") + millis(Math.abs(millis)),
          Numbers.percent(millis / profile.totals().callMs()),
          remark);
    }
  }

  private String base() {
    return "The shares in these tables are of the %s ms in kernels%s, not of a call.\n"
        .formatted(millis(traced), profile.totals().copiesMs() == null ? "" : " and copies");
  }

  private String groups(String heading, List<Group> groups) {
    Table table =
        new Table(
            heading,
            ">kernels",
            ">ms",
            ">share",
            ">MFLOP",
            ">MiB",
            ">GFLOP/s",
            ">GB/s",
            ">roofline");
    for (Group group : groups.subList(0, Math.min(top, groups.size()))) {
      table.add(
          group.name(),
          Numbers.count(group.kernels()),
          millis(group.ms()),
          share(group.ms()),
          mega(group.flops()),
          Numbers.mebibytes(group.bytes()),
          rate(group.flops(), group.ms()),
          rate(group.bytes(), group.ms()),
          reached(group.floorMs(), group.ms()));
    }
    return groups.isEmpty() ? "" : table.toText() + rest(groups.stream().map(Group::ms).toList());
  }

  /** Cuts the paths at the greatest depth at which they all still fit the table. */
  private String modules() {
    List<Group> shown = List.of();
    int deepest =
        profile.kernels().stream()
            .mapToInt(kernel -> FlameGraph.modules(kernel).size())
            .max()
            .orElse(0);
    for (int depth = 1; depth <= deepest; depth++) {
      int kept = depth;
      List<Group> groups =
          Analysis.groups(
              profile.kernels(),
              kernel ->
                  kernel.module().isEmpty()
                      ? (kernel.kind().equals("copy") ? "(copies)" : "(top level)")
                      : FlameGraph.modules(kernel).stream()
                          .limit(kept)
                          .collect(Collectors.joining(".")));
      if (groups.size() > top && shown.size() > top / 3) {
        break;
      }
      shown = groups;
    }
    return groups("module", shown);
  }

  private String kernels() {
    List<Kernel> slowest =
        profile.kernels().stream()
            .sorted(Comparator.comparingDouble(Kernel::ms).reversed())
            .toList();
    Table table =
        new Table("layer", "kernel", ">ms", ">share", ">gap ms", ">FLOP/B", ">roofline", "bound");
    for (Kernel kernel : slowest.subList(0, Math.min(top, slowest.size()))) {
      Long flops = kernel.flops();
      Long bytes = kernel.bytes();
      table.add(
          layer(kernel),
          kernel.implementation(),
          millis(kernel.ms()),
          share(kernel.ms()),
          millis(kernel.gapMs()),
          flops == null || bytes == null || bytes == 0
              ? Numbers.NONE
              : Numbers.number("%.1f", (double) flops / bytes),
          reached(kernel.floorMs(), kernel.ms()),
          Objects.requireNonNullElse(kernel.bound(), ""));
    }
    return table.toText() + rest(slowest.stream().map(Kernel::ms).toList());
  }

  /** Exporters number their nodes, and then only the module says which layer is meant. */
  private static String layer(Kernel kernel) {
    String name =
        kernel.module().isEmpty() || kernel.name().contains("/") ? kernel.name() : kernel.module();
    String label = kernel.nodes().size() > 1 ? name + " +" + (kernel.nodes().size() - 1) : name;
    int excess = label.codePointCount(0, label.length()) - NAME_WIDTH;
    return excess <= 0 ? label : ".." + label.substring(label.offsetByCodePoints(0, excess + 2));
  }

  private String rest(List<Double> millis) {
    double left = millis.stream().skip(top).mapToDouble(each -> each).sum();
    return millis.size() <= top
        ? ""
        : "and %s more, with %s\n".formatted(Numbers.count(millis.size() - top), share(left));
  }

  private String memory() {
    CallProfile.Memory memory = profile.memory();
    Long peak = memory.peakBytes();
    Integer at = memory.peakKernel();
    if (peak == null || at == null || peak == 0) {
      return "";
    }
    return Table.paragraph(
            "Memory: tensors peak at %s, in %s; weights take %s%s"
                .formatted(
                    size(peak),
                    layer(profile.kernels().get(at)),
                    size(memory.weightBytes()),
                    memory.heldBytes() == null
                        ? ""
                        : "; the allocator holds " + size(memory.heldBytes())))
        + "  first kernel |"
        + chart(peak)
        + "| last\n";
  }

  private String chart(long peak) {
    List<Kernel> kernels = profile.kernels();
    int[] levels = new int[Math.min(CHART_WIDTH, kernels.size())];
    for (int i = 0; i < kernels.size(); i++) {
      int column = (int) ((long) i * levels.length / kernels.size());
      long live = Objects.requireNonNullElse(kernels.get(i).liveBytes(), 0L);
      levels[column] = Math.max(levels[column], (int) (live * (LEVELS.length() - 1) / peak));
    }
    return IntStream.of(levels)
        .mapToObj(level -> LEVELS.substring(level, level + 1))
        .collect(Collectors.joining());
  }

  private String advice() {
    if (profile.advice().isEmpty()) {
      return "Advice: none. No cost that Lathe has a remedy for reaches 5% of a call.\n";
    }
    return "Advice\n"
        + profile.advice().stream()
            .map(
                each ->
                    Table.paragraph(
                        "- %s: %s. Gain: %s %s ms."
                            .formatted(
                                each.finding(),
                                each.remedy(),
                                each.measured() ? "as measured," : "at most",
                                millis(each.gainMs()))))
            .collect(Collectors.joining());
  }

  private String share(double millis) {
    return traced > 0 ? Numbers.percent(millis / traced) : Numbers.NONE;
  }

  private static String size(@Nullable Long bytes) {
    return bytes != null && bytes < 1 << 20
        ? Numbers.number("%.1f KiB", bytes / 1024.0)
        : Numbers.mebibytes(bytes) + " MiB";
  }

  private static String mega(@Nullable Long count) {
    return count == null ? Numbers.NONE : Numbers.number("%,.1f", count / 1e6);
  }

  private static String rate(@Nullable Long count, double millis) {
    return count == null || count == 0 || millis == 0
        ? Numbers.NONE
        : Numbers.number("%,.1f", count / millis / 1e6);
  }

  private static String reached(@Nullable Double floor, double millis) {
    return floor == null || millis == 0
        ? Numbers.NONE
        : Numbers.number("%.0f%%", 100 * floor / millis);
  }
}
