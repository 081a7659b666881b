package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.model.Model;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A whole workload, as the user describes it.
 *
 * @param goal what a workload file asks of a plan
 */
public record Mix(
    @Nullable String name, @Nullable Long expectedCalls, List<CaseSpec> cases, Goal goal) {
  public Mix {
    cases = List.copyOf(cases);
    if (expectedCalls != null && expectedCalls < 1) {
      throw new BadInputException("the expected calls must be at least 1, not " + expectedCalls);
    }
    if (cases.isEmpty()) {
      throw new BadInputException("a workload needs at least one case");
    }
    Set<String> names = new HashSet<>();
    for (CaseSpec each : cases) {
      if (!names.add(each.name())) {
        throw new BadInputException("two cases are named '" + each.name() + "'");
      }
    }
    double total = cases.stream().mapToDouble(CaseSpec::weight).sum();
    if (total == 0) {
      throw new BadInputException("every weight is 0: at least one case must have traffic");
    }
    if (!Double.isFinite(total)) {
      throw new BadInputException("the weights are too large to add up");
    }
  }

  public Mix(@Nullable String name, @Nullable Long expectedCalls, List<CaseSpec> cases) {
    this(name, expectedCalls, cases, Goal.NONE);
  }

  public static Mix of(CaseSpec only) {
    return new Mix(null, null, List.of(only));
  }

  /** Makes each case concrete. Where there are several, messages say which one they are about. */
  public List<Case> resolve(Model model, Consumer<String> assumptions) {
    List<Case> resolved = new ArrayList<>();
    for (CaseSpec spec : cases) {
      String prefix = cases.size() > 1 ? "in case '" + spec.name() + "', " : "";
      try {
        resolved.add(Case.resolve(spec, model, said -> assumptions.accept(prefix + said)));
      } catch (BadInputException e) {
        throw prefix.isEmpty() ? e : new BadInputException(prefix + e.getMessage(), e);
      }
    }
    return List.copyOf(resolved);
  }
}
