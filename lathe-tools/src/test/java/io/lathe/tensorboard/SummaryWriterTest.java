package io.lathe.tensorboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is refused. The command line's TensorBoardTest has TensorBoard read what is written. */
class SummaryWriterTest {
  @TempDir Path folder;

  @Test
  void whatCannotBeShownIsNamedAndLeavesTheFileAsItWas() throws IOException {
    SummaryWriter writer = SummaryWriter.open(folder);
    Path file = folder.toFile().listFiles()[0].toPath();
    long size = Files.size(file);
    Tensor five = Tensor.zeros(DataType.FLOAT32, Shape.of(5, 2, 2));
    Map<String, Runnable> faults =
        Map.of(
            "not blank", () -> writer.addScalar(" ", 1, 0),
            "has no values", () -> writer.addHistogram("h", new double[0], 0),
            "value 1 of the histogram 'h' is NaN",
                () -> writer.addHistogram("h", new double[] {1, Double.NaN}, 0),
            "needs numbers",
                () -> writer.addHistogram("h", Tensor.ofStrings(Shape.of(1), List.of("a")), 0),
            "one to four channels", () -> writer.addImage("i", five, 0),
            "not 'NCHW'", () -> writer.addImage("i", five, 0, "NCHW"),
            "uint8 or of floats",
                () -> writer.addImage("i", Tensor.ofLongs(Shape.of(1, 1, 1), 1), 0),
            "not a PNG", () -> writer.addImage("i", new byte[64], 0),
            "not a folder", () -> SummaryWriter.open(file));

    faults.forEach(
        (message, fault) ->
            assertThatThrownBy(fault::run)
                .isInstanceOf(BadInputException.class)
                .hasMessageContaining(message));

    assertThat(file).hasSize(size);
    writer.addScalar("s", 1, 0);
    assertThat(Files.size(file)).isGreaterThan(size);
    writer.close();
    assertThatThrownBy(() -> writer.addScalar("s", 1, 1)).hasMessageContaining("closed");
  }
}
