package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Function;

/** A bench on which a kernel is fastest with a tile that suits the task's size. */
final class Landscape implements TrialBench {
  final List<List<Attempt>> waves = new ArrayList<>();
  final List<Attempt> finished = new ArrayList<>();
  String machine = "here";
  Function<Attempt, Trial> outcome = Landscape::time;
  long nanos;

  /** Returns a task with three engines of a library, and then 512 settings of a template. */
  static Problem problem(String key, int size, double share) {
    List<Choice> choices = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      choices.add(Choice.plain("library " + i, "library", "1"));
    }
    choices.addAll(template("tiled", "1"));
    return new Problem(
        key,
        "product",
        "MatMul " + size,
        1,
        new LinkedHashMap<>(Map.of("SIZE", (double) size)),
        share,
        choices);
  }

  static List<Choice> template(String family, String revision) {
    List<Choice> choices = new ArrayList<>();
    for (int i = 0; i < 512; i++) {
      SequencedMap<String, Double> knobs = new LinkedHashMap<>();
      knobs.put("TILE", (double) (1 << (i / 64)));
      knobs.put("UNROLL", (double) (1 << (i / 8 % 8)));
      knobs.put("STAGES", (double) (1 << (i % 8)));
      choices.add(
          new Choice(
              family + " " + knobs, family, revision, knobs, new LinkedHashMap<>(), Double.NaN));
    }
    return choices;
  }

  /** The best time is 100, and the library's are 300 and more. */
  static Trial time(Attempt attempt) {
    Choice choice = attempt.choice();
    if (choice.knobs().isEmpty()) {
      return Trial.timed(choice.id(), 300 + 30 * Integer.parseInt(choice.id().split(" ", -1)[1]));
    }
    double size = attempt.problem().facts().get("SIZE");
    double off =
        square(choice.knobs().get("TILE") / Math.min(size / 8, 128))
            + square(choice.knobs().get("UNROLL") / 8)
            + square(choice.knobs().get("STAGES") / 4);
    return Trial.timed(choice.id(), 100 * (1 + 0.06 * off));
  }

  private static double square(double ratio) {
    return Math.pow(Math.log(ratio) / Math.log(2), 2);
  }

  @Override
  public String machine() {
    return machine;
  }

  @Override
  public int parallelism() {
    return 4;
  }

  /** Each attempt takes 10 ms on this bench's own clock. */
  @Override
  public void run(List<Attempt> wave, Observer observer) {
    waves.add(wave);
    for (Attempt attempt : wave) {
      if (!observer.isOver()) {
        observer.starting(attempt);
        nanos += 10_000_000;
        Trial trial = outcome.apply(attempt);
        finished.add(attempt);
        observer.finished(attempt, trial);
      }
    }
  }
}
