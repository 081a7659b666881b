package io.lathe.internal.workload;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;

/** Puts the weights of a workload file on one scale. */
final class CaseWeights {
  /** Whole percentages may each be rounded by this much, as three times 33% are. */
  private static final double ROUNDING = 0.5;

  private CaseWeights() {}

  private record Weight(Yaml source, double value, boolean percent) {
    static Weight of(Yaml source) {
      String text = source.text().strip();
      String digits = text.replaceFirst("\\h*%$", "");
      double value =
          source.locate(() -> Quantities.number(source.label(), text, digits)).doubleValue();
      if (value < 0) {
        throw source.fault("a weight cannot be negative, and this one is " + text);
      }
      return new Weight(source, value, text.endsWith("%"));
    }
  }

  static List<Double> of(List<Yaml> typed) {
    List<Weight> weights = typed.stream().map(Weight::of).toList();
    double scale = plainScale(weights);
    return weights.stream().map(each -> each.value() * (each.percent() ? 1 : scale)).toList();
  }

  /** Beside percentages, plain weights count only if they make up the rest: 80% with 20, or 0.2. */
  private static double plainScale(List<Weight> weights) {
    double percent = weights.stream().filter(Weight::percent).mapToDouble(Weight::value).sum();
    List<Weight> plain = weights.stream().filter(w -> !w.percent() && w.value() > 0).toList();
    if (percent == 0 || !Double.isFinite(percent)) {
      return 1;
    }
    if (plain.isEmpty()) {
      if (Math.abs(percent - 100) > ROUNDING * weights.size()) {
        String sum =
            new BigDecimal(percent, MathContext.DECIMAL32).stripTrailingZeros().toPlainString();
        throw weights
            .getLast()
            .source()
            .fault("the percentages add up to " + sum + "%: make it 100%, or use plain weights");
      }
      return 1;
    }
    double rest = plain.stream().mapToDouble(Weight::value).sum();
    for (double scale : new double[] {1, 100}) {
      if (Math.abs(percent + scale * rest - 100) < 1e-6) {
        return scale;
      }
    }
    Yaml first = plain.getFirst().source();
    throw first.fault(
        "the weight "
            + first.text()
            + " is ambiguous beside percentages: write every weight with %, or none");
  }
}
