package io.lathe.internal.cli;

import io.lathe.Profiler;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.profile.ProfileText;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.profile.CallProfile;
import io.lathe.tensor.Shape;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "profile",
    customSynopsis = "lathe profile MODEL|BUNDLE [--out DIR] [OPTIONS]",
    description = "Show where a call spends time and memory, and what would help.",
    footer =
        """

        The first table compares medians:
          real call           host to host, with no profiler
          kernels             the sum of the kernels' times under the profiler
          launch gaps         the GPU's idle time between kernels (needs CUPTI)
          copies              transfers to and from the GPU
          unexplained         the real call less those three; negative if the profiler
                              slows the kernels, or if copies overlap them
          on device tensors   a real call that needs no copies
          traced call         a whole call under the profiler
        A kernel named 'conv2 +2' does the work of three nodes, and its time counts for
        the heaviest. Advice is shown from a gain of 5%% of a call. Gains overlap, and
        all but that for copies are upper bounds.

        In a graph with a backward pass, the forward pass ends at --loss, or else at
        the outputs not named like grad, or else at a scalar first output.

        --out gets profile.json, flame.svg, flame.folded (stacks in nanoseconds) and
        trace.json (the call of median length, for Perfetto).""")
final class ProfileCommand extends Subcommand {
  @Parameters(
      paramLabel = "MODEL|BUNDLE",
      description = "An ONNX file, or a folder that optimize has written.")
  Path subject;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Write profile.json, a flame graph and a trace for Perfetto there.")
  @Nullable Path out;

  @Mixin InputOptions inputs = new InputOptions();

  @Option(
      names = "--workload",
      paramLabel = "FILE",
      description = "Named, weighted cases, of which the heaviest is profiled.")
  @Nullable Path workload;

  @Option(
      names = "--case",
      paramLabel = "NAME",
      description = "Another case of the workload or bundle.")
  @Nullable String caseName;

  @Mixin DeviceOption device = new DeviceOption();

  @Option(
      names = "--model",
      paramLabel = "MODEL",
      description = "The model that the bundle was made from, for its names and module paths.")
  @Nullable Path original;

  @Option(
      names = "--loss",
      paramLabel = "NAME",
      description = "A value at which a joint graph's forward pass ends. Repeatable.")
  List<String> forward = new ArrayList<>();

  @Option(
      names = "--time",
      paramLabel = "TIME",
      description = "How long to go on calling (default: 2s).")
  Duration time = Duration.ofSeconds(2);

  @Option(
      names = "--top",
      paramLabel = "N",
      description = "The most rows in a table (default: 12).")
  int top = 12;

  @Option(names = "--no-roofline", description = "Do not measure the device's ceilings.")
  boolean noRoofline;

  @Mixin TrustOption trust = new TrustOption();

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    if (top < 1) {
      throw new BadInputException("--top must be at least 1, not " + top);
    }
    if (out != null && Files.exists(out) && !Files.isDirectory(out)) {
      throw new BadInputException("--out names a folder, but " + out + " is a file");
    }
    CallProfile profile = Files.isDirectory(subject) ? bundle(profiler()) : model(profiler());
    List<Path> files = out == null ? List.of() : Profiler.write(profile, out);
    main.print(
        profile,
        ProfileText.of(profile, top)
            + files.stream().map(file -> written("Written", file)).collect(Collectors.joining()));
  }

  private CallProfile model(Profiler profiler) {
    if (original != null) {
      throw new BadInputException("--model goes with a bundle, and " + subject + " is no folder");
    }
    return device.only().map(profiler::withDevice).orElse(profiler).profile(read(subject));
  }

  private CallProfile bundle(Profiler profiler) {
    if (device.only().isPresent()) {
      throw new BadInputException("--device goes with a model: a bundle runs where it was made to");
    }
    return original == null
        ? profiler.profileBundle(subject)
        : profiler.profileBundle(subject, read(original));
  }

  private Model read(Path file) {
    return inputs.served(Model.read(file));
  }

  private Profiler profiler() {
    Profiler profiler =
        Profiler.create()
            .withProgress(main.terminal)
            .withTime(time)
            .withRoofline(!noRoofline)
            .withForwardResults(forward);
    profiler = calls().map(profiler::withWorkload).orElse(profiler);
    profiler = caseName == null ? profiler : profiler.withCase(caseName);
    return trust.granted ? profiler.withTrustedKernels() : profiler;
  }

  private Optional<Workload> calls() {
    Map<String, Shape> shapes = inputs.shapesByName();
    if (workload != null && (inputs.file != null || !shapes.isEmpty())) {
      throw new BadInputException("give only one of --workload, --input and --shape");
    }
    if (workload != null) {
      return Optional.of(Workload.read(workload));
    }
    if (inputs.file != null) {
      return Optional.of(
          Workload.of(Mix.of(new CaseSpec("default", 1, Map.of(), Map.of(), inputs.file))));
    }
    return shapes.isEmpty() ? Optional.empty() : Optional.of(Workload.ofShapes(shapes));
  }
}
