package io.lathe.internal.profile;

import io.lathe.internal.graph.Node;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.util.Quantiles;
import io.lathe.model.Model;
import io.lathe.profile.CallProfile;
import io.lathe.profile.CallProfile.Group;
import io.lathe.profile.CallProfile.Kernel;
import io.lathe.profile.CallProfile.NodeTime;
import io.lathe.profile.CallProfile.Roofline;
import io.lathe.profile.CallProfile.Totals;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns what a back end recorded into a profile under the model's own names.
 *
 * @param names the model whose nodes the kernels are traced back to
 */
record Analysis(
    Model names, Recording recording, Optional<ForwardPass> passes, @Nullable Roofline roofline) {
  private static final int SCHEMA = 1;

  /** Returns the profile. A plan is {@code optimized} if Lathe has made or chosen it. */
  CallProfile profile(
      String provider, boolean optimized, Map<String, Tensor> inputs, List<String> earlierNotes) {
    Timeline timeline = recording.timeline();
    List<KernelOrigins.Origin> origins = KernelOrigins.of(names.onnx().graph(), timeline);
    Map<String, String> modules = ModulePaths.of(names);
    List<Kernel> kernels = kernels(origins, modules);
    Totals totals = totals(kernels);
    Map<String, String> types = new LinkedHashMap<>();
    inputs.forEach((name, tensor) -> types.put(name, tensor.type().toString()));
    List<String> notes = new ArrayList<>(earlierNotes);
    notes.addAll(recording.notes());
    passes.ifPresent(found -> notes.add(found.basis()));
    long uncounted = kernels.stream().filter(kernel -> kernel.flops() == null).count();
    if (uncounted > 0) {
      notes.add(
          "The FLOPs leave out %s whose work Lathe cannot count."
              .formatted(Numbers.count(uncounted, "kernel")));
    }
    if (totals.callP75Ms() > 1.25 * totals.callP25Ms()) {
      notes.add(
          "The real calls vary widely, so the machine was busy or they were few: profile again on a quiet one, or for longer.");
    }
    if (kernels.stream()
        .anyMatch(
            kernel ->
                "compute".equals(kernel.bound())
                    && kernel.floorMs() != null
                    && kernel.floorMs() > 1.25 * kernel.ms())) {
      notes.add(
          "Some kernels compute faster than the roofline: they use a narrower type, or the machine was busy when it was measured.");
    }
    return new CallProfile(
        SCHEMA,
        provider,
        timeline.method(),
        types,
        totals,
        roofline,
        memory(kernels),
        kernels,
        nodes(origins, kernels, modules),
        groups(kernels, Kernel::op),
        groups(kernels, Kernel::pass).stream()
            .sorted(Comparator.comparing(Group::name).reversed())
            .toList(),
        typicalCall(),
        Advisor.advise(totals, kernels, optimized),
        List.copyOf(notes));
  }

  private List<Kernel> kernels(List<KernelOrigins.Origin> origins, Map<String, String> modules) {
    Timeline timeline = recording.timeline();
    double[][] busy = new double[origins.size()][timeline.calls().size()];
    double[][] idle = new double[origins.size()][timeline.calls().size()];
    for (int call = 0; call < timeline.calls().size(); call++) {
      Timeline.Span before = null;
      for (Timeline.Span span : timeline.calls().get(call).spans()) {
        busy[span.step()][call] += span.micros();
        if (before != null && isOnDevice(before) && isOnDevice(span)) {
          idle[span.step()][call] += Math.max(span.start() - before.end(), 0);
        }
        before = span;
      }
    }
    return IntStream.range(0, origins.size())
        .mapToObj(
            i ->
                kernel(
                    timeline.steps().get(i),
                    origins.get(i),
                    modules,
                    medianMillis(busy[i]),
                    timeline.showsGaps() ? Double.valueOf(medianMillis(idle[i])) : null))
        .toList();
  }

  private boolean isOnDevice(Timeline.Span span) {
    Timeline.Kind kind = recording.timeline().steps().get(span.step()).kind();
    return kind != Timeline.Kind.COPY && kind != Timeline.Kind.FALLBACK;
  }

  private Kernel kernel(
      Timeline.Step step,
      KernelOrigins.Origin origin,
      Map<String, String> modules,
      double millis,
      @Nullable Double gap) {
    Double floor = null;
    String bound = null;
    Long flops = step.flops();
    Long bytes = step.bytes();
    if (roofline != null
        && flops != null
        && bytes != null
        && bytes > 0
        && step.kind() != Timeline.Kind.COPY) {
      double computing = flops / roofline.flopsPerSecond();
      double moving = bytes / roofline.bytesPerSecond();
      floor = 1e3 * Math.max(computing, moving);
      bound = computing > moving ? "compute" : "memory";
    }
    Optional<Node> main = origin.main();
    return new Kernel(
        main.map(Node::name).orElse(step.implementation()),
        main.filter(_ -> !origin.nodes().isEmpty())
            .map(node -> operator(node, origin, step))
            .orElse(step.name()),
        origin.nodes().stream().map(Node::name).toList(),
        main.map(node -> modules.get(node.name())).orElse(""),
        step.implementation(),
        step.kind().name().toLowerCase(Locale.ROOT),
        passes.flatMap(found -> main.map(found::of)).orElse(null),
        millis,
        gap,
        flops,
        bytes,
        floor,
        bound,
        step.liveBytes());
  }

  /**
   * A pattern of small operators goes by the one that has replaced it, such as Attention or Gelu.
   */
  private static String operator(Node main, KernelOrigins.Origin origin, Timeline.Step step) {
    return step.nodes().stream()
        .map(Node::op)
        .filter(
            op ->
                op.matches(".*(Attention|Gelu|Normalization|Norm)")
                    && !main.op().matches(".*(Conv|MatMul|Gemm).*"))
        .filter(op -> origin.nodes().stream().noneMatch(node -> node.op().equals(op)))
        .findFirst()
        .orElse(main.op());
  }

  private static double medianMillis(double[] micros) {
    return Quantiles.median(DoubleStream.of(micros)) / 1e3;
  }

  private Totals totals(List<Kernel> kernels) {
    List<Double> calls = recording.calls().stream().map(micros -> micros / 1e3).toList();
    List<Timeline.Call> traced = recording.timeline().calls();
    List<Kernel> copies = kernels.stream().filter(kernel -> kernel.kind().equals("copy")).toList();
    List<Kernel> work = kernels.stream().filter(kernel -> !kernel.kind().equals("copy")).toList();
    double gaps =
        kernels.stream().map(Kernel::gapMs).filter(Objects::nonNull).mapToDouble(gap -> gap).sum();
    double call = Quantiles.median(calls);
    Double resident = recording.resident();
    return new Totals(
        calls.size(),
        call,
        Quantiles.fromTop(calls.stream().mapToDouble(ms -> ms), 0.75),
        Quantiles.of(calls.stream().mapToDouble(ms -> ms), 0.75),
        resident == null ? null : Double.valueOf(resident / 1e3),
        traced.size(),
        traced.isEmpty()
            ? null
            : Double.valueOf(
                Quantiles.median(traced.stream().map(Timeline.Call::micros).toList()) / 1e3),
        millis(work),
        copies.isEmpty() ? null : Double.valueOf(millis(copies)),
        recording.timeline().showsGaps() ? Double.valueOf(gaps) : null,
        call - millis(kernels) - gaps,
        work.stream().map(Kernel::flops).filter(Objects::nonNull).mapToLong(count -> count).sum(),
        work.stream().map(Kernel::bytes).filter(Objects::nonNull).mapToLong(count -> count).sum());
  }

  private CallProfile.Memory memory(List<Kernel> kernels) {
    Optional<Integer> peak =
        IntStream.range(0, kernels.size())
            .boxed()
            .filter(i -> kernels.get(i).liveBytes() != null)
            .max(Comparator.comparingLong(i -> Objects.requireNonNull(kernels.get(i).liveBytes())));
    return new CallProfile.Memory(
        peak.map(i -> kernels.get(i).liveBytes()).orElse(null),
        peak.orElse(null),
        recording.weightBytes(),
        recording.heldBytes());
  }

  private List<NodeTime> nodes(
      List<KernelOrigins.Origin> origins, List<Kernel> kernels, Map<String, String> modules) {
    Map<String, Double> millis = new HashMap<>();
    Map<String, String> fused = new HashMap<>();
    for (int i = 0; i < kernels.size(); i++) {
      Kernel kernel = kernels.get(i);
      if (origins.get(i).main().isPresent()) {
        millis.merge(kernel.name(), kernel.ms(), Double::sum);
      }
      for (String node : kernel.nodes()) {
        if (!node.equals(kernel.name())) {
          millis.putIfAbsent(node, 0.0);
          fused.put(node, kernel.name());
        }
      }
    }
    return names.onnx().graph().nodes().stream()
        .map(
            node ->
                new NodeTime(
                    node.name(),
                    node.op(),
                    modules.getOrDefault(node.name(), ""),
                    millis.get(node.name()),
                    fused.get(node.name())))
        .toList();
  }

  private List<CallProfile.Span> typicalCall() {
    List<Timeline.Call> calls = recording.timeline().calls();
    return calls.stream()
        .sorted(Comparator.comparingDouble(Timeline.Call::micros))
        .skip(calls.size() / 2)
        .limit(1)
        .flatMap(call -> call.spans().stream())
        .map(
            span ->
                new CallProfile.Span(
                    span.step(), span.kernel(), span.start() / 1e3, span.micros() / 1e3))
        .toList();
  }

  static double millis(List<Kernel> kernels) {
    return kernels.stream().mapToDouble(Kernel::ms).sum();
  }

  /** Adds up the kernels that have the same key, and returns the slowest group first. */
  static List<Group> groups(List<Kernel> kernels, Function<Kernel, @Nullable String> key) {
    Map<String, List<Kernel>> members = new LinkedHashMap<>();
    for (Kernel kernel : kernels) {
      String name = key.apply(kernel);
      if (name != null) {
        members.computeIfAbsent(name, _ -> new ArrayList<>()).add(kernel);
      }
    }
    return members.entrySet().stream()
        .map(each -> group(each.getKey(), each.getValue()))
        .sorted(Comparator.comparingDouble(Group::ms).reversed())
        .toList();
  }

  private static Group group(String name, List<Kernel> kernels) {
    Long flops = sum(kernels, Kernel::flops);
    Long bytes = sum(kernels, Kernel::bytes);
    Optional<Double> floor =
        kernels.stream().map(Kernel::floorMs).filter(Objects::nonNull).reduce(Double::sum);
    return new Group(
        name,
        kernels.size(),
        millis(kernels),
        flops,
        bytes,
        floor.filter(_ -> flops != null && bytes != null).orElse(null));
  }

  private static @Nullable Long sum(List<Kernel> kernels, Function<Kernel, @Nullable Long> count) {
    long sum = 0;
    for (Kernel kernel : kernels) {
      Long each = count.apply(kernel);
      if (each == null) {
        return null;
      }
      sum += each;
    }
    return sum;
  }
}
