import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.bench.Replay;
import io.lathe.internal.expression.Expression;
import io.lathe.internal.kernel.template.Header;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.kernel.tune.Problem;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;

/** Shows what another header's derived values and estimate would have made of recorded times. */
final class Estimates {
  private Estimates() {}

  /** Returns a task in which the template's choices are described and ordered by its header. */
  static Replay revise(Replay task, Template template) {
    List<Choice> choices = new ArrayList<>(task.problem().choices());
    List<Integer> places = new ArrayList<>();
    for (int i = 0; i < choices.size(); i++) {
      // A file of ours is read as a user's.
      if (template.name().equals(Choice.USER + choices.get(i).family())
          || template.name().equals(choices.get(i).family())) {
        places.add(i);
      }
    }
    List<Choice> revised =
        places.stream()
            .map(i -> revise(choices.get(i), task.problem(), template))
            .sorted(Comparator.comparingDouble(Choice::estimate))
            .toList();
    for (int i = 0; i < places.size(); i++) {
      choices.set(places.get(i), revised.get(i));
    }
    return new Replay(task.machine(), task.problem().with(choices), task.trials());
  }

  private static Choice revise(Choice choice, Problem task, Template template) {
    Map<String, Expression.Compiled> values = new LinkedHashMap<>();
    task.facts().forEach((name, value) -> values.put(name, constant(value, value % 1 != 0)));
    choice.knobs().forEach((name, value) -> values.put(name, constant(value, false)));
    SequencedMap<String, Double> derived = new LinkedHashMap<>(choice.derived());
    derived.keySet().removeIf(name -> !name.startsWith("@"));
    for (Header.Rule rule : template.header().rules()) {
      // What is left out depends on the position in a packed array.
      if (rule instanceof Header.Let(String name, Expression expression)
          && expression.names().allMatch(values::containsKey)) {
        Expression.Compiled compiled = expression.compile(values::get);
        derived.put(name, compiled.evaluate(new double[0]));
        values.put(name, constant(derived.get(name), compiled.real()));
      }
    }
    Expression estimate =
        template
            .header()
            .estimate()
            .filter(expression -> expression.names().allMatch(values::containsKey))
            .orElseThrow(
                () -> new BadInputException(template + " has no @estimate that fits the records"));
    return new Choice(
        choice.id(),
        choice.family(),
        choice.revision(),
        choice.knobs(),
        derived,
        estimate.compile(values::get).evaluate(new double[0]));
  }

  private static Expression.Compiled constant(double value, boolean real) {
    return new Expression.Compiled(_ -> value, real);
  }
}
