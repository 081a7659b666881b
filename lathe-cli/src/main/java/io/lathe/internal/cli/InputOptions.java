package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.Defaults;
import io.lathe.internal.workload.TensorFiles;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options by which {@code optimize} and {@code rewrite} learn how a model is called. */
final class InputOptions {
  @Option(
      names = "--input",
      paramLabel = "FILE",
      description = "A real call's inputs: npz, or npy for a model with one input.")
  @Nullable Path file;

  @Option(
      names = "--shape",
      paramLabel = "NAME=SIZES",
      description =
          "The shape of a seeded input, as in input=8x3x224x224. optimize, tune and ops take ranges too, as in input_ids=1..32x8..512. Repeatable.")
  List<Syntax.NamedShape> shapes = new ArrayList<>();

  @Option(
      names = "--freeze-initializers",
      description = "Make each input that has a default a constant, which no call can override.")
  boolean freeze;

  /** Returns the model as plans are to take its inputs. */
  Model served(Model model) {
    return freeze ? Defaults.frozen(model) : model;
  }

  Map<String, Shape> shapesByName() {
    return byName(Syntax.NamedShape::shape);
  }

  Map<String, ShapeRange> rangesByName() {
    return byName(Syntax.NamedShape::range);
  }

  private <T> Map<String, T> byName(Function<Syntax.NamedShape, T> value) {
    if (file != null && !shapes.isEmpty() && shapes.stream().allMatch(s -> s.range().isExact())) {
      throw new BadInputException("give --input or --shape, not both");
    }
    Map<String, T> byName = new LinkedHashMap<>();
    for (Syntax.NamedShape named : shapes) {
      if (byName.put(named.name(), value.apply(named)) != null) {
        throw new BadInputException("--shape names '" + named.name() + "' twice");
      }
    }
    return byName;
  }

  /** Returns the real call's inputs, or none if they are to be seeded. */
  Tensors sample(Model model, Progress progress) {
    if (file == null) {
      return Tensors.of(Map.of());
    }
    Tensors sample = TensorFiles.readInputs(file, model.signature(), progress::notice);
    if (sample.asMap().isEmpty()) {
      // Otherwise an empty file would pass for a wish to have the inputs seeded.
      model.signature().check(Map.of());
    }
    return sample;
  }
}
