package io.lathe.internal.kernel.partition;

import io.lathe.error.BadInputException;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.plan.BuiltCandidate;
import io.lathe.internal.plan.PlanIndex;
import io.lathe.internal.rewrite.InputBranches;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.CallGate;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.SharedCache;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * A plan for each way through a model's {@link InputBranches}. The host works out a call's way, and
 * a way that no sample took is built, untuned, when a call first takes it.
 *
 * <p>The first way is saved as any plan is. The folder {@code branches} in it holds the whole
 * model, an index, and a numbered folder for each other way.
 */
public final class BranchingPlan implements Plan {
  private static final int FORMAT = 1;
  private static final String FOLDER = "branches";
  private static final String INDEX = "index.json";
  private static final String MODEL = "model.onnx";

  /** Each way holds its own weights. */
  private static final int MAX_UNSEEN_WAYS = 4;

  /** Opens the plan of one way. */
  public interface Opener {
    Plan open(Path folder) throws IOException;
  }

  record Index(int format, List<List<Boolean>> ways) {}

  private final Ways ways;
  private final Signature signature;
  private final Function<BuildRequest, Candidate> untuned;
  private final Progress progress;
  private final Map<List<Boolean>, Plan> seen = new LinkedHashMap<>();
  private final SharedCache<List<Boolean>, Plan> unseen =
      new SharedCache<>(MAX_UNSEEN_WAYS, Plan::close);
  private final CallGate gate = new CallGate();

  private BranchingPlan(
      InputBranches branches, Function<BuildRequest, Candidate> untuned, Progress progress) {
    this.ways = new Ways(branches);
    this.signature = ways.whole().signature();
    this.untuned = untuned;
    this.progress = progress;
  }

  /**
   * Builds each way that a sample takes, with a share of the budget.
   *
   * @param untuned builds any other way, on the first call that takes it
   */
  public static Candidate build(
      InputBranches branches,
      BuildRequest request,
      Function<BuildRequest, Candidate> builder,
      Function<BuildRequest, Candidate> untuned) {
    BranchingPlan plan = new BranchingPlan(branches, untuned, request.progress());
    List<Candidate> built = new ArrayList<>();
    try {
      Map<List<Boolean>, List<Map<String, Tensor>>> samples = plan.ways.group(request.samples());
      samples.forEach(
          (way, own) -> {
            Model model = plan.ways.model(way);
            built.add(
                builder.apply(
                    new BuildInputs(
                        model,
                        model,
                        own,
                        request.profile(),
                        request.budget().dividedBy(samples.size()),
                        request.progress(),
                        request.tuning(),
                        request.allowance(),
                        plan.ways.group(request.spread()).getOrDefault(way, List.of()))));
            plan.seen.put(way, built.getLast().plan());
          });
    } catch (RuntimeException | Error e) {
      plan.close();
      throw e;
    }
    Map<String, String> configuration = new LinkedHashMap<>(built.getFirst().configuration());
    configuration.put(
        "branches", built.size() + " built; any other is compiled when a call first takes it");
    return new BuiltCandidate(
        plan,
        folder -> plan.save(built, folder),
        configuration,
        built.stream().flatMap(each -> each.placements().stream()).distinct().toList());
  }

  private void save(List<Candidate> built, Path folder) throws IOException {
    built.getFirst().save(folder);
    Path own = Files.createDirectories(folder.resolve(FOLDER));
    ways.whole().write(own.resolve(MODEL));
    AtomicFiles.writeString(
        own.resolve(INDEX), Json.write(new Index(FORMAT, List.copyOf(seen.keySet()))));
    for (int i = 1; i < built.size(); i++) {
      built.get(i).save(Files.createDirectories(own.resolve(Integer.toString(i))));
    }
  }

  /**
   * Returns the plan of a folder, with its other ways if it has any.
   *
   * @param first what the folder itself has opened as, which this takes over
   */
  public static Plan open(
      Plan first,
      Path folder,
      Opener opener,
      Function<BuildRequest, Candidate> untuned,
      Progress progress)
      throws IOException {
    Path own = folder.resolve(FOLDER);
    if (!Files.isDirectory(own)) {
      return first;
    }
    Plan opened = first;
    try {
      Index index =
          PlanIndex.read(own.resolve(INDEX), Index.class, FORMAT, "optimize the model again");
      InputBranches branches =
          InputBranches.of(Model.read(own.resolve(MODEL)).onnx())
              .filter(_ -> index.ways != null && !index.ways.isEmpty())
              .orElseThrow(() -> new BadInputException(own + " is damaged: it has no branches"));
      BranchingPlan plan = new BranchingPlan(branches, untuned, progress);
      plan.seen.put(index.ways.getFirst(), first);
      opened = plan;
      for (int i = 1; i < index.ways.size(); i++) {
        plan.seen.put(index.ways.get(i), opener.open(own.resolve(Integer.toString(i))));
      }
      return plan;
    } catch (IOException | RuntimeException | Error e) {
      opened.close();
      throw e;
    }
  }

  private Plan buildUnseen(List<Boolean> way, Map<String, Tensor> call) {
    progress.notice(
        "a call takes a branch that no sample took, which is compiled now and not tuned");
    Model model = ways.model(way);
    Profile none = new Profile("Nothing was profiled.", List.of());
    return untuned
        .apply(new BuildInputs(model, model, List.of(call), none, Duration.ZERO, progress))
        .plan();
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
          List<Boolean> way = ways.of(inputs);
          Plan known = seen.get(way);
          return known != null
              ? known.run(inputs)
              : unseen.use(way, () -> buildUnseen(way, inputs), plan -> plan.run(inputs));
        });
  }

  @Override
  public long repeatedCalls() {
    return seen.values().stream().mapToLong(Plan::repeatedCalls).sum();
  }

  @Override
  public void close() {
    gate.close(
        () -> {
          seen.values().forEach(Plan::close);
          unseen.close();
          ways.close();
        });
  }
}
