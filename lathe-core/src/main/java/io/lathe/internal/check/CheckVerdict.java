package io.lathe.internal.check;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of checking a plan on this machine.
 *
 * @param basis what the plan was compared with
 * @param errors why whole calls failed
 * @param gaps what could not be checked, and why
 */
public record CheckVerdict(
    Basis basis, List<Output> outputs, List<String> errors, List<String> gaps) {
  /** Where the right answers come from. */
  public enum Basis {
    SEEDED_CHECK,
    STORED_MODEL;

    @JsonValue
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
  }

  /**
   * One output of one call.
   *
   * @param error the relative L2 error of floats, or else the share that differs; null if the
   *     output cannot be compared
   * @param failure null if it passes
   */
  public record Output(
      String inputs, String name, @Nullable Double error, double limit, @Nullable String failure) {}

  /** Returns the first sign that the plan is wrong here. */
  public Optional<String> failure() {
    return Stream.concat(
            errors.stream(),
            outputs.stream()
                .filter(each -> each.failure != null)
                .map(
                    each ->
                        "on %s, output '%s' %s".formatted(each.inputs, each.name, each.failure)))
        .findFirst();
  }

  /** Whether something was compared, and nothing was wrong. */
  public boolean passed() {
    return !outputs.isEmpty() && failure().isEmpty();
  }

  CheckVerdict plus(CheckVerdict other) {
    return new CheckVerdict(
        basis,
        Stream.concat(outputs.stream(), other.outputs.stream()).toList(),
        Stream.concat(errors.stream(), other.errors.stream()).toList(),
        Stream.concat(gaps.stream(), other.gaps.stream()).distinct().toList());
  }

  static CheckVerdict empty(Basis basis) {
    return new CheckVerdict(basis, List.of(), List.of(), List.of());
  }

  CheckVerdict withGap(String gap) {
    return plus(new CheckVerdict(basis, List.of(), List.of(), List.of(gap)));
  }

  CheckVerdict withError(String error) {
    return plus(new CheckVerdict(basis, List.of(), List.of(error), List.of()));
  }
}
