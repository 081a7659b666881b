package io.lathe.internal.ort;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.plan.PlanIndex;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.CallGate;
import io.lathe.internal.util.Cores;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A plan that packs each call that it can. The others go to a session of the padded model, which is
 * made when one first needs it, so that the weights are loaded once until then.
 *
 * <p>Its folder is that of an {@link OrtRecipe}, with {@code packed.json} and {@code packed.onnx}.
 */
final class PackedPlan implements Plan {
  private static final int FORMAT = 1;
  private static final String INDEX = "packed.json";
  private static final String MODEL = "packed.onnx";

  private final OrtRecipe recipe;
  private final OrtPackedModel model;
  private final SessionSettings settings;
  private final Signature signature;
  private final Runner packed;
  private final Runner padded;
  private final CallGate gate = new CallGate();

  /** The threads of its settings are a share of {@code cores}. */
  record Index(
      int format,
      int cores,
      SessionSettings settings,
      List<String> borrowed,
      OrtPackedModel.Description description) {}

  PackedPlan(OrtRecipe recipe, OrtPackedModel model, SessionSettings settings) {
    this.recipe = recipe;
    this.model = model;
    this.settings = settings;
    this.signature = recipe.model().signature();
    this.padded = new Runner(recipe.model(), recipe.settings());
    this.packed = Runner.loaded(Model.of(model.onnx()), settings);
  }

  static PackedPlan read(Path folder, OpenOptions options) {
    OrtRecipe recipe = OrtRecipe.read(folder, options);
    Path file = folder.resolve(INDEX);
    Index index = PlanIndex.read(file, Index.class, FORMAT, "optimize the model again");
    if (!OrtRecipe.isComplete(index.settings())
        || index.borrowed() == null
        || index.description() == null) {
      throw new BadInputException(file + " is damaged: settings are missing");
    }
    OnnxModel onnx = BorrowedWeights.read(folder.resolve(MODEL), index.borrowed(), recipe.model());
    return new PackedPlan(
        recipe,
        new OrtPackedModel(onnx, index.description()),
        index.settings().fitted(index.cores(), options));
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return gate.call(
        () -> {
          signature.check(inputs);
          return model.feeds(inputs).map(packed::serve).orElseGet(() -> padded.serve(inputs));
        });
  }

  @Override
  public void close() {
    gate.close(
        () -> {
          packed.close();
          padded.close();
        });
  }

  Candidate asCandidate() {
    return new Candidate() {
      @Override
      public Plan plan() {
        return PackedPlan.this;
      }

      @Override
      public void save(Path folder) {
        recipe.save(folder);
        List<String> borrowed =
            BorrowedWeights.write(model.onnx(), recipe.model(), folder.resolve(MODEL));
        AtomicFiles.writeString(
            folder.resolve(INDEX),
            Json.write(new Index(FORMAT, Cores.usable(), settings, borrowed, model.description())));
      }

      @Override
      public Map<String, String> configuration() {
        Map<String, String> configuration = new LinkedHashMap<>();
        configuration.put("onnxruntime", Ort.version());
        configuration.put("packed by", model.description().mask().describe());
        configuration.put("session", settings.describe());
        configuration.put("session for other masks", recipe.settings().describe());
        return configuration;
      }

      @Override
      public List<Placement> placements() {
        return OrtCandidate.inOneSession(model.onnx());
      }
    };
  }
}
