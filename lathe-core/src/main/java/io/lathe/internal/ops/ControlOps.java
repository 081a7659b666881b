package io.lathe.internal.ops;

import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Operators whose results come from subgraphs. */
final class ControlOps {
  private static final String THEN = "then_branch";
  private static final String ELSE = "else_branch";

  private ControlOps() {}

  static List<Operator> all() {
    return List.of(Operator.of("If", ControlOps::either).typed(call -> result(call, THEN).type()));
  }

  private static List<Size> either(Call call) {
    Size condition = Undecided.attempt(() -> call.scalar(0)).orElseGet(Unknowns::any);
    if (condition.isFixed()) {
      return dims(call, condition.is(0) ? ELSE : THEN);
    }
    List<Size> a = dims(call, THEN);
    List<Size> b = dims(call, ELSE);
    Undecided.unless(a.size() == b.size());
    return IntStream.range(0, a.size())
        .mapToObj(axis -> Unknowns.either(a.get(axis), b.get(axis)))
        .toList();
  }

  private static List<Size> dims(Call call, String branch) {
    return result(call, branch).dims().orElseThrow(Undecided::new);
  }

  private static Fact result(Call call, String branch) {
    List<Optional<Fact>> results = call.subgraphs().getOrDefault(branch, List.of());
    Undecided.unless(call.output() < results.size());
    return results.get(call.output()).orElseThrow(Undecided::new);
  }
}
