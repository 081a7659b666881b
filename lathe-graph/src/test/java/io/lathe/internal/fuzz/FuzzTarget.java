package io.lathe.internal.fuzz;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Npy;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A reader under test. Whatever its input, only a {@link BadInputException} may come out. */
enum FuzzTarget {
  /** A file, through shape inference, the rewriter and the writer. */
  ONNX {
    @Override
    void read(byte[] input, Path folder) throws IOException {
      Files.write(folder.resolve(Seeds.DATA_FILE), new byte[64]);
      model(Files.write(folder.resolve("model.onnx"), input));
    }
  },

  /** The same for well-formed files of ill-formed nodes, which changed bytes seldom give. */
  GRAPH {
    @Override
    void read(byte[] input, Path folder) throws IOException {
      model(Files.write(folder.resolve("model.onnx"), OnnxWriter.toBytes(OddGraph.of(input))));
    }
  },

  NPY {
    @Override
    void read(byte[] input, Path folder) throws IOException {
      Npy.read(Files.write(folder.resolve("x.npy"), input));
    }
  },

  NPZ {
    @Override
    void read(byte[] input, Path folder) throws IOException {
      Npz.read(Files.write(folder.resolve("x.npz"), input)).close();
    }
  },

  MANIFEST {
    @Override
    void read(byte[] input, Path folder) throws IOException {
      Files.write(Files.createDirectories(folder.resolve("plan/0a")).resolve("empty"), new byte[0]);
      Files.write(folder.resolve("manifest.json"), input);
      Manifest.read(folder).verify(folder);
    }
  };

  /** Constants stay unevaluated: ONNX Runtime's native code is not under test. */
  private static final Rewriter REWRITER =
      new Rewriter(
          _ -> {
            throw new UnsupportedModelException("nothing evaluates constants here");
          });

  abstract void read(byte[] input, Path folder) throws IOException;

  /** Returns whether the input was accepted. */
  boolean accepts(byte[] input, Path folder) throws IOException {
    try {
      read(input, folder);
      return true;
    } catch (BadInputException expected) {
      return false;
    }
  }

  private static void model(Path file) throws IOException {
    Model model = Model.read(file);
    Files.write(file, OnnxWriter.toBytes(REWRITER.rewrite(model.onnx()).model()));
    try {
      Model.read(file);
    } catch (BadInputException e) {
      throw new AssertionError("Lathe refuses a file that it wrote", e);
    }
    Map<String, Shape> shapes = new HashMap<>();
    for (Port input : model.signature().inputs()) {
      List<Dim> dims = input.type().dims().orElse(List.of());
      shapes.put(
          input.name(),
          Shape.of(
              dims.stream()
                  .mapToLong(dim -> dim instanceof Dim.Fixed(long size) ? size : 2)
                  .toArray()));
    }
    REWRITER.specialize(model.onnx(), shapes);
  }
}
