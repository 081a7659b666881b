package io.lathe.internal.check;

import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.BundleSnapshot;
import io.lathe.internal.bundle.HeadStart;
import io.lathe.internal.bundle.Opening;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.bundle.RuntimeFacts;
import io.lathe.internal.noise.FreshSeeds;
import io.lathe.internal.util.Background;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Opens a bundle, and checks its plan unless this is the environment in which it was verified. */
public final class BundleOpener {
  private BundleOpener() {}

  /**
   * What checking a bundle has found.
   *
   * @param changes how this environment differs from the one in which the plan was verified
   */
  public record Findings(String provider, List<String> changes, CheckVerdict verdict) {
    /** Says in a sentence or two whether the plan can be used here, and why. */
    public String describe(Path bundle) {
      String where = changes.isEmpty() ? "" : " (" + String.join("; ", changes) + ")";
      String gaps = String.join("; ", verdict.gaps());
      Optional<String> failure = verdict.failure();
      if (failure.isPresent()) {
        return "the bundle %s fails its check here%s: %s. Optimize the model again on this machine"
            .formatted(bundle, where, failure.get());
      }
      if (!verdict.passed()) {
        return "the bundle %s cannot be checked here%s: %s. Optimize the model again on this machine"
            .formatted(bundle, where, gaps);
      }
      return "the bundle %s passes its check here%s%s"
          .formatted(bundle, where, gaps.isEmpty() ? "" : ", in part: " + gaps);
    }
  }

  private record Opened(Plan plan, Optional<Findings> findings) {}

  /** Returns the plan, unless it fails its check. */
  public static Plan open(Path folder, OpenOptions options) {
    Opened opened = open(folder, options, false);
    try {
      Findings findings = opened.findings.orElse(null);
      if (findings != null && findings.verdict.failure().isPresent()) {
        throw new UnavailableException(findings.describe(folder));
      }
      if (findings != null) {
        options.progress().notice(findings.describe(folder));
      }
      return FreshSeeds.around(opened.plan);
    } catch (RuntimeException | Error e) {
      opened.plan.close();
      throw e;
    }
  }

  /** Checks a bundle in any environment, and leaves it to the caller what a failure means. */
  public static Findings verify(Path folder, OpenOptions options) {
    Opened opened = open(folder, options, true);
    opened.plan.close();
    return opened.findings.orElseThrow();
  }

  private static Opened open(Path folder, OpenOptions options, boolean always) {
    try (Background _ = new Background().start(RuntimeFacts::ofHost)) {
      List<Provider> installed = Providers.installed(options.progress()::notice);
      try (HeadStart early = new HeadStart(folder, installed)) {
        return BundleSnapshot.read(
            folder,
            snapshot -> {
              Provider provider = provider(snapshot.manifest().provider(), folder, installed);
              Opening opening = early.opening(provider, snapshot.plan());
              checkFiles(snapshot, options.progress());
              SavedPlans saved = new SavedPlans(provider, snapshot.plan());
              return check(snapshot, saved, opening.open(options), options.progress(), always);
            },
            opened -> opened.plan.close());
      }
    }
  }

  private static void checkFiles(BundleSnapshot snapshot, Progress progress) throws IOException {
    snapshot.manifest().verify(snapshot.bundle());
    for (String name : snapshot.changedDocuments()) {
      progress.notice(
          "%s is not the one that was saved with the plan in %s, and may describe another"
              .formatted(name, snapshot.bundle()));
    }
  }

  private static Opened check(
      BundleSnapshot snapshot, SavedPlans saved, Plan plan, Progress progress, boolean always)
      throws IOException {
    try {
      Map<String, String> then = snapshot.manifest().environment();
      List<String> changes =
          then.isEmpty()
              ? List.of(
                  "an earlier Lathe made it, so it is checked at each opening until it is optimized again")
              : RuntimeFacts.changes(then, RuntimeFacts.of(saved.provider(), saved.folder()));
      Optional<Findings> findings = Optional.empty();
      if (always || !changes.isEmpty()) {
        CheckVerdict verdict =
            snapshot.manifest().files().stream().anyMatch(f -> f.path().equals(SeededCheck.FILE))
                ? SeededCheck.read(saved.folder())
                    .run(plan, saved, CheckVerdict.Basis.SEEDED_CHECK, progress)
                : new StoredModelCheck(snapshot, saved, plan).run(progress);
        findings = Optional.of(new Findings(saved.provider().name(), changes, verdict));
      }
      // Lathe's own plans are done with their folder once open, but another's may read it later.
      boolean ours =
          saved.all().stream().allMatch(member -> Providers.isOurs(member.provider().getClass()));
      return new Opened(ours ? plan : snapshot.keptFor(plan), findings);
    } catch (IOException | RuntimeException | Error e) {
      plan.close();
      throw e;
    }
  }

  private static Provider provider(String name, Path folder, List<Provider> installed) {
    for (Provider provider : installed) {
      if (provider.name().equals(name)) {
        return provider;
      }
    }
    throw new UnavailableException(
        ("the bundle %s needs the provider '%s', but the class path has only %s: add the jar that"
                + " registers it with ServiceLoader, or optimize the model again here")
            .formatted(folder, name, installed.stream().map(Provider::name).toList()));
  }
}
