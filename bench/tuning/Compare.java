import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.bench.Replay;
import io.lathe.internal.cuda.bench.Replay.Course;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.tune.Entry;
import io.lathe.internal.kernel.tune.Records;

/**
 * Compares the tuning strategies by replaying exhaustive timings. It needs no GPU.
 *
 * <pre>
 * bench/java bench/tuning/Compare.java RECORDS... [--svg FILE] [--header TEMPLATE] [--seeds N] [--batch N]
 * </pre>
 */
static final int MIN_SPACE = 500;

static final double TARGET = 1.03;
static final double CLOSE_TARGET = 1.01;
static final double COLD_PART = 0.05;
static final double WARM_PART = 0.01;

/** One task's searches, one of each kind for each seed. */
record Outcome(
    Replay task, List<Course> cold, List<Course> warm, List<Course> random, List<Course> listed) {
  /** Returns each seed's pick after a part of the task's space, rounded down. */
  DoubleStream after(List<Course> courses, double part) {
    return courses.stream().mapToDouble(course -> course.after((int) (part * task.space())));
  }
}

record Column(String title, Function<Outcome, List<Course>> courses, double part) {
  double[] picks(List<Outcome> outcomes, double at) {
    return outcomes.stream().flatMapToDouble(each -> each.after(courses.apply(each), at)).toArray();
  }
}

static final Column COLD = new Column("default", Outcome::cold, COLD_PART);
static final Column WARM = new Column("default, warm", Outcome::warm, WARM_PART);
static final Column WARM_LONGER = new Column("warm", Outcome::warm, COLD_PART);
static final Column RANDOM = new Column("random", Outcome::random, COLD_PART);
static final Column LISTED = new Column("estimate's order", Outcome::listed, COLD_PART);

void main(String[] arguments) throws IOException {
  Locale.setDefault(Locale.ROOT);
  try {
    Map<String, String> options =
        new HashMap<>(Map.of("--svg", "", "--header", "", "--seeds", "10", "--batch", "4"));
    List<Entry> entries = new ArrayList<>();
    for (int i = 0; i < arguments.length; i++) {
      if (options.containsKey(arguments[i]) && i + 1 < arguments.length) {
        options.put(arguments[i], arguments[++i]);
      } else {
        entries.addAll(Records.read(Path.of(arguments[i])));
      }
    }
    compare(entries, options);
  } catch (BadInputException e) {
    System.err.println(e.getMessage());
    System.exit(2);
  }
}

void compare(List<Entry> entries, Map<String, String> options) throws IOException {
  List<Replay> tasks =
      Replay.of(entries).stream().filter(task -> task.space() >= MIN_SPACE).toList();
  if (tasks.isEmpty()) {
    throw new BadInputException(
        "name records that hold an exhaustive search of " + MIN_SPACE + " choices or more");
  }
  if (!options.get("--header").isEmpty()) {
    Template template = Template.read(Path.of(options.get("--header")));
    tasks = tasks.stream().map(task -> Estimates.revise(task, template)).toList();
  }
  int seeds = count(options, "--seeds");
  int batch = count(options, "--batch");
  List<Outcome> whole = replay(tasks, seeds, batch);
  List<Outcome> alone = replay(tasks.stream().map(Replay::templateAlone).toList(), seeds, batch);
  table("The whole space", whole, List.of(COLD, WARM, WARM_LONGER, RANDOM));
  table("The template alone", alone, List.of(COLD, WARM, WARM_LONGER, RANDOM, LISTED));
  if (!options.get("--svg").isEmpty()) {
    List<Curves.Panel> panels =
        List.of(
            panel("The whole space", whole, List.of(COLD, WARM, RANDOM)),
            panel("The template alone", alone, List.of(COLD, WARM, RANDOM, LISTED)));
    Files.writeString(Path.of(options.get("--svg")), Curves.svg(panels));
  }
}

int count(Map<String, String> options, String name) {
  if (!options.get(name).matches("[1-9]\\d{0,3}")) {
    throw new BadInputException(name + " takes a number from 1 to 9999");
  }
  return Integer.parseInt(options.get(name));
}

/**
 * A warm search has the records that cold searches of the other tasks have left, each by itself.
 */
List<Outcome> replay(List<Replay> tasks, int seeds, int batch) {
  List<Outcome> outcomes =
      tasks.stream()
          .map(task ->
              new Outcome(
                  task, new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>()))
          .toList();
  for (int seed = 0; seed < seeds; seed++) {
    for (Outcome each : outcomes) {
      int part = (int) Math.ceil(Curves.MAX_PART * each.task.space());
      each.cold.add(each.task.search("default", seed, batch, each.task.space(), List.of()));
      each.random.add(each.task.search("random", seed, batch, part, List.of()));
      each.listed.add(each.task.search("exhaustive", seed, batch, part, List.of()));
    }
    for (Outcome each : outcomes) {
      List<Entry.Tried> others =
          outcomes.stream()
              .filter(other -> !other.task.problem().key().equals(each.task.problem().key()))
              .flatMap(other -> other.cold.getLast().records().stream())
              .toList();
      each.warm.add(each.task.search("default", seed, batch, each.task.space(), others));
    }
  }
  return outcomes;
}

void table(String title, List<Outcome> outcomes, List<Column> columns) {
  IO.println("### " + title + "\n");
  List<String> heads = new ArrayList<>(List.of("task", "choices", "best"));
  columns.forEach(column -> heads.add("%s at %.0f%%".formatted(column.title, 100 * column.part)));
  heads.addAll(List.of("default stops", "warm stops"));
  IO.println("| " + String.join(" | ", heads) + " |");
  IO.println("| --- | ---: | --- |" + " ---: |".repeat(heads.size() - 3));
  for (Outcome each : outcomes) {
    var best = each.task.best();
    String name = each.task.problem().description().replace("|", "\\|");
    String winner = "%s, %.1f µs".formatted(best.variant().split(" ")[0], best.micros());
    row(List.of(name, "" + each.task.space(), winner), List.of(each), columns);
  }
  row(List.of("**all**", "", ""), outcomes, columns);
  double[] picks = WARM_LONGER.picks(outcomes, COLD_PART);
  IO.println(
      "\nWarm at 5%%, %d runs of %d come within 1%% of the best.\n"
          .formatted(
              Arrays.stream(picks).filter(pick -> pick <= CLOSE_TARGET).count(), picks.length));
}

void row(List<String> start, List<Outcome> outcomes, List<Column> columns) {
  List<String> cells = new ArrayList<>(start);
  for (Column column : columns) {
    double[] picks = column.picks(outcomes, column.part);
    long hits = Arrays.stream(picks).filter(pick -> pick <= TARGET).count();
    cells.add("%.1f%% (%d/%d)".formatted(excess(picks), hits, picks.length));
  }
  for (Column column : List.of(COLD, WARM)) {
    double trials =
        outcomes.stream()
            .flatMap(each -> column.courses.apply(each).stream())
            .mapToInt(course -> course.picks().size())
            .average()
            .orElseThrow();
    cells.add("%.1f%% after %.0f".formatted(excess(column.picks(outcomes, 1)), trials));
  }
  IO.println("| " + String.join(" | ", cells) + " |");
}

double excess(double[] picks) {
  return 100 * (Arrays.stream(picks).average().orElseThrow() - 1);
}

Curves.Panel panel(String title, List<Outcome> outcomes, List<Column> columns) {
  return new Curves.Panel(
      title,
      columns.stream()
          .map(column ->
              new Curves.Curve(column.title, part -> excess(column.picks(outcomes, part))))
          .toList());
}
