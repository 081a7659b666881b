package io.lathe.internal.cuda.bench;

import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.util.Json;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/**
 * The part of {@code bench/run --switch-off} that is Lathe's: {@code BUNDLE X.npz}. It prints, as
 * JSON, what each optimization is worth at the shapes of that input.
 */
public final class SwitchOffBenchmark {
  private SwitchOffBenchmark() {}

  public static void main(String[] args) throws IOException {
    Map<String, Shape> shapes = Schedule.shapes(Npz.read(Path.of(args[1])).asMap());
    Path bundle = Path.of(args[0]);
    Path plan = bundle.resolve(Manifest.read(bundle).plan());
    System.out.print(Json.write(Map.of("switches", Switches.time(plan, shapes))));
  }
}
