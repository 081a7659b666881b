package io.lathe.internal.cuda.bench;

import io.lathe.internal.cuda.CudaProvider;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.util.Quantiles;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;

/**
 * Times {@code cuda-tuned} in this build and in another, by turns in one process: {@code OTHER_JARS
 * WORK MODE MODEL X.npz [MODE MODEL X.npz]...}. The plans stay in the folder {@code WORK}.
 *
 * <p>In the mode {@code same} the other build runs the kernels that this one chose, and in {@code
 * tuned} it chooses its own. {@code wide} times this build's wide form in the other's place.
 */
public final class BuildComparison {
  private static final Duration BUDGET = Duration.ofSeconds(15);
  private static final int WARM_UP = 100;
  private static final int ROUNDS = 201;

  private BuildComparison() {}

  public static void main(String[] args) throws Exception {
    try (OtherBuild other = new OtherBuild(Path.of(args[0]))) {
      System.out.println("model inputs mode this_ms other_ms this/other");
      for (int i = 2; i + 2 < args.length; i += 3) {
        compare(other, Path.of(args[1]), args[i], Path.of(args[i + 1]), Path.of(args[i + 2]));
      }
    }
  }

  private static void compare(OtherBuild other, Path work, String mode, Path model, Path inputs)
      throws Exception {
    String name =
        model.toAbsolutePath().getName(model.toAbsolutePath().getNameCount() - 2)
            + " "
            + inputs.getFileName();
    Path ours = work.resolve(name).resolve("this");
    Path theirs = mode.equals("same") ? ours : ours.resolveSibling(mode);
    try (TimedPlan own = new TimedPlan(new CudaProvider.Tuned(), model, inputs, BUDGET, ours);
        AutoCloseable rival =
            mode.equals("wide")
                ? new TimedPlan(new CudaProvider.Tf32(), model, inputs, Duration.ZERO, theirs)
                : other.timedPlan(model, inputs, theirs)) {
      List<DoubleSupplier> sides = List.of(own, (DoubleSupplier) rival);
      double[][] millis = new double[2][ROUNDS];
      for (int round = -WARM_UP; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
          int side = Math.floorMod(round + turn, 2);
          // The first call brings this side's weights back into the cache.
          var _ = sides.get(side).getAsDouble();
          millis[side][Math.max(round, 0)] = sides.get(side).getAsDouble();
        }
      }

      double first = Quantiles.median(Arrays.stream(millis[0]));
      double second = Quantiles.median(Arrays.stream(millis[1]));
      System.out.printf(
          Locale.ROOT, "%s %s %.4f %.4f %.4f%n", name, mode, first, second, first / second);
    }
  }

  /** Another build's jars, with this one's third-party libraries. */
  private static final class OtherBuild extends URLClassLoader {
    OtherBuild(Path jars) throws IOException {
      super(classPath(jars), ClassLoader.getPlatformClassLoader());
      define(ResidentCall.class);
      define(TimedPlan.class);
    }

    /** Links a class of this build against the other, which may lack it. */
    private void define(Class<?> type) throws IOException {
      try (InputStream code =
          Objects.requireNonNull(type.getResourceAsStream(type.getSimpleName() + ".class"))) {
        byte[] bytes = code.readAllBytes();
        defineClass(type.getName(), bytes, 0, bytes.length);
      }
    }

    private static URL[] classPath(Path jars) throws IOException {
      List<Path> files = new ArrayList<>();
      try (Stream<Path> theirs = Files.list(jars)) {
        theirs.forEach(files::add);
      }
      Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
          .map(Path::of)
          .filter(
              file ->
                  file.toString().endsWith(".jar")
                      && !String.valueOf(file.getFileName()).startsWith("lathe-"))
          .forEach(files::add);
      List<URL> urls = new ArrayList<>();
      for (Path file : files) {
        urls.add(file.toUri().toURL());
      }
      return urls.toArray(URL[]::new);
    }

    AutoCloseable timedPlan(Path model, Path inputs, Path folder)
        throws ReflectiveOperationException {
      Object provider =
          loadClass(CudaProvider.Tuned.class.getName()).getConstructor().newInstance();
      Thread.currentThread().setContextClassLoader(this);
      try {
        return (AutoCloseable)
            loadClass(TimedPlan.class.getName())
                .getConstructors()[0]
                .newInstance(provider, model, inputs, BUDGET, folder);
      } finally {
        Thread.currentThread().setContextClassLoader(TimedPlan.class.getClassLoader());
      }
    }
  }
}
