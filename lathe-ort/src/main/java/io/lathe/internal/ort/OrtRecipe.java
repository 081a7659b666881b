package io.lathe.internal.ort;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.plan.PlanIndex;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Cores;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * All that makes an {@link OrtPlan}, in memory or in a folder.
 *
 * <p>The folder holds {@code plan.json}, {@code model.onnx} for any shape, and one {@code
 * fixed-N.onnx} for each variant. A variant's file has {@link BorrowedWeights}.
 */
record OrtRecipe(Model model, SessionSettings settings, List<Variant> variants) {
  private static final int FORMAT = 1;
  private static final String INDEX = "plan.json";
  static final String MODEL = "model.onnx";

  /** The model made over for one set of input shapes. */
  record Variant(Map<String, Shape> shapes, OnnxModel model, SessionSettings settings) {}

  /** The threads of its settings are a share of {@code cores}, which older plans leave out. */
  record Index(
      int format, String onnxRuntime, int cores, SessionSettings settings, List<Entry> variants) {}

  record Entry(SessionSettings settings, List<String> borrowed) {}

  OrtPlan open() {
    if (variants.isEmpty()) {
      return OrtPlan.of(model, settings);
    }
    Signature signature = model.signature();
    Map<Map<String, Shape>, Runner> fixed = new HashMap<>();
    try {
      for (Variant variant : variants) {
        fixed.put(variant.shapes(), Runner.loaded(Model.of(variant.model()), variant.settings()));
      }
    } catch (RuntimeException e) {
      fixed.values().forEach(Runner::close);
      throw e;
    }
    return new OrtPlan(signature, new Runner(model, settings), fixed);
  }

  void save(Path folder) {
    model.write(folder.resolve(MODEL));
    List<Entry> entries = new ArrayList<>();
    for (Variant variant : variants) {
      List<String> borrowed =
          BorrowedWeights.write(variant.model(), model, variantFile(folder, entries.size()));
      entries.add(new Entry(variant.settings(), borrowed));
    }
    AtomicFiles.writeString(
        folder.resolve(INDEX),
        Json.write(new Index(FORMAT, Ort.version(), Cores.usable(), settings, entries)));
  }

  static OrtRecipe read(Path folder, OpenOptions options) {
    Index index = readIndex(folder.resolve(INDEX));
    noteVersion(index.onnxRuntime(), options.progress());
    Model model = Model.read(folder.resolve(MODEL));
    List<Variant> variants = new ArrayList<>();
    for (Entry entry : index.variants()) {
      SessionSettings settings = entry.settings().fitted(index.cores(), options);
      variants.add(readVariant(variantFile(folder, variants.size()), entry, model, settings));
    }
    return new OrtRecipe(model, index.settings().fitted(index.cores(), options), variants);
  }

  static void noteVersion(String verified, Progress progress) {
    if (!Ort.version().equals(verified)) {
      progress.notice(
          "the plan was verified with ONNX Runtime %s, and now runs on %s"
              .formatted(verified, Ort.version()));
    }
  }

  private static Index readIndex(Path file) {
    Index index = PlanIndex.read(file, Index.class, FORMAT, "optimize the model again");
    if (!isComplete(index.settings())
        || index.variants() == null
        || !index.variants().stream()
            .allMatch(e -> e != null && e.borrowed() != null && isComplete(e.settings()))) {
      throw new BadInputException(file + " is damaged: settings are missing");
    }
    return index;
  }

  static boolean isComplete(@Nullable SessionSettings settings) {
    return settings != null && settings.level() != null && settings.threads() >= 0;
  }

  private static Variant readVariant(
      Path file, Entry entry, Model general, SessionSettings settings) {
    OnnxModel whole = BorrowedWeights.read(file, entry.borrowed(), general);
    Map<String, Shape> shapes = new TreeMap<>();
    for (String name : whole.graph().inputs()) {
      shapes.put(
          name,
          whole
              .graph()
              .type(name)
              .flatMap(TensorType::shape)
              .orElseThrow(() -> BorrowedWeights.mismatch(file)));
    }
    return new Variant(shapes, whole, settings);
  }

  private static Path variantFile(Path folder, int index) {
    return folder.resolve("fixed-" + index + ".onnx");
  }
}
