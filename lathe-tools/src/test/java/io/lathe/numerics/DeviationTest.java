package io.lathe.numerics;

import static java.lang.Float.NaN;
import static java.lang.Float.POSITIVE_INFINITY;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.lathe.error.BadInputException;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DeviationTest {
  private static Tensor of(float... values) {
    return Tensor.of(Shape.of(values.length), values);
  }

  @Test
  void givesTheTextbookFigures() {
    Deviation found = Deviation.between(of(6, 8), of(6, 7));
    assertEquals(0.5, found.mse());
    assertEquals(1, found.maxDelta());
    assertEquals(20, found.sqnr(), 1e-12);
    assertEquals(found, Deviation.between(Tensor.ofLongs(Shape.of(2), 6, 8), of(6, 7)));
  }

  @Test
  void aNestCountsAsAllItsElements() {
    Object expected = Map.of("past", List.of(of(1, 2), Tensors.of(Map.of("k", of(3)))));
    Object actual = Map.of("past", List.of(of(1, 4), Map.of("k", of(0))));
    assertEquals(Deviation.between(of(1, 2, 3), of(1, 4, 0)), Deviation.between(expected, actual));
    assertEquals(3, Deviation.ofEach(expected, actual).get("['past'][1]['k']").maxDelta());
  }

  @Test
  void onlyAnUnsharedNanOrInfinityIsAnError() {
    Tensor odd = of(NaN, POSITIVE_INFINITY, 1);
    assertEquals(Double.POSITIVE_INFINITY, Deviation.between(odd, odd).sqnr());
    Deviation lost = Deviation.between(odd, of(0, -POSITIVE_INFINITY, NaN));
    assertEquals(3, lost.nonFinite());
    assertEquals(Double.NEGATIVE_INFINITY, lost.sqnr());
    assertEquals(Double.POSITIVE_INFINITY, lost.mse());
    assertEquals(Double.NEGATIVE_INFINITY, Deviation.between(of(0), of(1)).sqnr());
    assertEquals(0, Deviation.between(of(), of()).mse());
  }

  @Test
  void namesThePlaceWhereNestsDiffer() {
    assertEquals(
        "cannot compare float32[1] with float32[2] at [0]['a']",
        refusal(List.of(Map.of("a", of(1))), List.of(Map.of("a", of(1, 2)))));
    assertEquals("cannot compare a list of 1 with a list of 0", refusal(List.of(of()), List.of()));
    assertEquals(
        "cannot compare a map of [a] with a map of [b]",
        refusal(Map.of("a", of()), Map.of("b", of())));
  }

  private static String refusal(Object expected, Object actual) {
    return assertThrows(BadInputException.class, () -> Deviation.between(expected, actual))
        .getMessage();
  }
}
