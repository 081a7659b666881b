package io.lathe.tensorboard;

import io.lathe.error.BadInputException;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;

/**
 * Writes event files for TensorBoard, after PyTorch's class of this name. Threads may share a
 * writer. Each call has reached the file when it returns, so there is nothing to flush.
 *
 * <p>A value that cannot be shown, or a file that cannot be written, is a {@link
 * BadInputException}. The events before it stay readable, and the writer usable.
 */
public final class SummaryWriter implements AutoCloseable {
  private final EventFile events;

  private SummaryWriter(EventFile events) {
    this.events = events;
  }

  /** Starts a new event file in a folder, which is made if need be. A folder is one run. */
  public static SummaryWriter open(Path folder) {
    return new SummaryWriter(EventFile.create(folder));
  }

  /** Adds a point to a curve. TensorBoard keeps it as a float32. */
  public void addScalar(String tag, double value, long step) {
    events.addSummary(step, Summaries.scalar(tag, value));
  }

  /** Adds the distribution of some values. There must be at least one, and all finite. */
  public void addHistogram(String tag, double[] values, long step) {
    events.addSummary(step, Summaries.histogram(tag, values.length, i -> values[(int) i]));
  }

  /** Adds the distribution of a tensor's elements. There must be at least one, and all finite. */
  public void addHistogram(String tag, Tensor values, long step) {
    if (values.dataType() == DataType.STRING) {
      throw new BadInputException("the histogram '" + tag + "' needs numbers, not " + values);
    }
    events.addSummary(step, Summaries.histogram(tag, values.shape().size(), values::getDouble));
  }

  /** Adds text, which TensorBoard renders as Markdown. */
  public void addText(String tag, String markdown, long step) {
    events.addSummary(step, Summaries.text(tag, markdown));
  }

  /** Adds an image whose format is {@code CHW}. */
  public void addImage(String tag, Tensor image, long step) {
    addImage(tag, image, step, "CHW");
  }

  /**
   * Adds an image of one to four channels: grey, grey and alpha, RGB or RGBA.
   *
   * @param image of uint8, or of floats from 0 to 1; others are clipped, and NaN is 0
   * @param format the order of its axes: {@code CHW}, {@code HWC} or {@code HW}
   */
  public void addImage(String tag, Tensor image, long step, String format) {
    events.addSummary(step, Summaries.image(tag, PngImage.of(image, format)));
  }

  /** Adds an image from the contents of a PNG file. */
  public void addImage(String tag, byte[] png, long step) {
    events.addSummary(step, Summaries.image(tag, PngImage.ofPng(png)));
  }

  /** Adds a model's graph, without its weights' values. TensorBoard shows a run's last graph. */
  public void addGraph(Model model) {
    events.addGraph(GraphDef.of(model));
  }

  @Override
  public void close() {
    events.close();
  }
}
