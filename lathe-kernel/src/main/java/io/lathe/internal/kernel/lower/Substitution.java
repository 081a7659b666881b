package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Gives an operation that does without some buffers. The operand that it streams takes any formula.
 * For the rest, a view may only become another that serves its kernels as well.
 */
final class Substitution extends Resizing {
  private final Map<Buffer, Mosaic> inlined;
  private final Optional<Formula> streamed;
  private boolean possible = true;

  private Substitution(Map<Buffer, Mosaic> inlined, Optional<Formula> streamed) {
    this.inlined = inlined;
    this.streamed = streamed;
  }

  static Optional<Operation> of(Operation operation, Map<Buffer, Mosaic> inlined) {
    Substitution substitution = new Substitution(inlined, operation.streamed());
    Operation changed = operation.resized(substitution);
    return Optional.of(changed)
        .filter(
            _ ->
                substitution.possible
                    && Stream.concat(changed.inputs().stream(), changed.outputs().stream())
                        .noneMatch(view -> inlined.containsKey(view.buffer())));
  }

  @Override
  Formula formula(Formula given) {
    if (streamed.filter(given::equals).isEmpty()) {
      return given.mapTerms(
          term -> term instanceof Formula.Load(View view) ? new Formula.Load(view(view)) : term);
    }
    return FormulaInliner.inline(given, inlined);
  }

  @Override
  View view(View given, Size reach) {
    Optional<View> found =
        FormulaInliner.inline(Formula.of(given), inlined)
            .asView()
            .filter(view -> view.equals(given) || servesLike(view, given));
    possible &= found.isPresent();
    return found.orElse(given);
  }

  private static boolean servesLike(View view, View given) {
    return view.type() == given.type()
        && !view.isConstant()
        && view.layout().step(-1).equals(given.layout().step(-1))
        && view.rowAlignment() >= given.rowAlignment();
  }

  @Override
  View output(View given, int coupled) {
    return view(given);
  }

  @Override
  View shared(View given) {
    return view(given);
  }

  @Override
  Dims dims(Dims given) {
    return given;
  }

  @Override
  Size size(Size given) {
    return given;
  }

  @Override
  Operation coupled(Operation resized) {
    return resized;
  }
}
