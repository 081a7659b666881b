package io.lathe.internal.numerics;

import io.lathe.internal.numerics.format.BlockFormat;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.numerics.Evaluator;
import io.lathe.numerics.Mode;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What is to be compared, and on what.
 *
 * @param modes empty for all that the model allows
 * @param call on which errors and times are measured; by default the data's first batch
 * @param output the one whose accuracy is scored
 */
public record NumericsRequest(
    List<Mode> modes,
    Mode reference,
    BlockFormat blocks,
    @Nullable CaseSpec call,
    @Nullable Dataset data,
    @Nullable Dataset calibration,
    @Nullable String output,
    @Nullable Evaluator evaluator,
    @Nullable Activations activations) {

  /** Where the results of the layers whose names or operators match are to be kept. */
  public record Activations(Path folder, Pattern layers) {}
}
