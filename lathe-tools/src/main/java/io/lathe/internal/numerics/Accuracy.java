package io.lathe.internal.numerics;

import io.lathe.error.BadInputException;
import io.lathe.internal.compress.Fidelity;
import io.lathe.internal.parity.Discrepancy;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Scores one output of one mode, batch by batch. Floats are scores along their last axis, and
 * integers are answers in themselves.
 */
final class Accuracy {
  private static final int TOP = 5;

  private final DoubleSummaryStatistics top1 = new DoubleSummaryStatistics();
  private final DoubleSummaryStatistics top5 = new DoubleSummaryStatistics();
  private final DoubleSummaryStatistics agreement = new DoubleSummaryStatistics();
  private final DoubleSummaryStatistics cosine = new DoubleSummaryStatistics();

  /**
   * Scores the rows of a batch that count.
   *
   * @throws BadInputException if the labels do not fit the output
   */
  void add(Dataset.Batch batch, Tensor original, Tensor actual) {
    Shape shape = original.shape();
    if (!shape.equals(actual.shape())) {
      // The mode has changed how many things the model finds.
      for (long i = 0; i < batch.samples(); i++) {
        agreement.accept(0);
        cosine.accept(0);
      }
      return;
    }
    if (shape.size() == 0) {
      return;
    }
    boolean bySample = shape.rank() > 0 && shape.dim(0) == batch.rows();
    long counted = bySample ? shape.size() / batch.rows() * batch.samples() : shape.size();
    boolean scores = original.dataType().isFloat();
    boolean oneEach = shape.rank() == 0 || (shape.rank() == 1 && bySample && batch.rows() > 1);
    long classes = scores && !oneEach ? shape.dim(-1) : 1;
    Tensor labels = batch.labels();
    if (labels != null
        && (labels.shape().size() != shape.size() / classes || (scores && classes == 1))) {
      throw new BadInputException(
          "labels %s do not fit the output %s: there must be one for each row of two or more scores"
              .formatted(labels, original));
    }
    for (long row = 0; row < counted / classes && (!scores || classes > 1); row++) {
      long answer = answer(actual, row, classes);
      agreement.accept(answer == answer(original, row, classes) ? 1 : 0);
      grade(actual, row, classes, answer, labels);
    }
    long width = bySample ? shape.size() / batch.rows() : shape.size();
    for (long from = 0; scores && from < counted; from += width) {
      cosine.accept(cosine(original, actual, from, from + width));
    }
  }

  /** Returns the figures that apply. */
  Map<String, Double> figures() {
    Map<String, Double> figures = new LinkedHashMap<>();
    put(figures, "top1", top1);
    put(figures, "top5", top5);
    put(figures, "agreement", agreement);
    put(figures, "cosine", cosine);
    if (cosine.getCount() > 0) {
      figures.put("min_cosine", cosine.getMin());
    }
    return figures;
  }

  static boolean canScore(Tensor output) {
    return output.dataType() != DataType.STRING && !output.dataType().name().startsWith("COMPLEX");
  }

  private static void put(Map<String, Double> figures, String name, DoubleSummaryStatistics all) {
    if (all.getCount() > 0) {
      figures.put(name, all.getAverage());
    }
  }

  /** A negative label marks a position that is not to be graded, as padding is. */
  private void grade(Tensor output, long row, long classes, long answer, @Nullable Tensor labels) {
    long label = labels == null ? -1 : labels.getLong(row);
    if (label < 0) {
      return;
    }
    if (classes > 1 && label >= classes) {
      throw new BadInputException(
          "the label %s is not one of the output's %s classes, which count from 0"
              .formatted(label, classes));
    }
    top1.accept(answer == label ? 1 : 0);
    if (classes > TOP) {
      double score = output.getDouble(row * classes + label);
      long ahead = 0;
      for (long i = 0; i < classes; i++) {
        double other = output.getDouble(row * classes + i);
        // Coarse formats make ties, which go to the lower index, as they do for the answer.
        ahead += other > score || (other == score && i < label) ? 1 : 0;
      }
      top5.accept(answer >= 0 && ahead < TOP ? 1 : 0);
    }
  }

  private static long answer(Tensor output, long row, long classes) {
    return output.dataType().isFloat()
        ? Fidelity.argMax(output, row * classes, classes)
        : output.getLong(row);
  }

  /** Is 0 where a NaN, an infinity or a zero vector leaves no angle, unless both sides have it. */
  private static double cosine(Tensor a, Tensor b, long from, long to) {
    double cosine = Discrepancy.between(a, b, from, to).cosine();
    return Double.isNaN(cosine) ? 0 : cosine;
  }
}
