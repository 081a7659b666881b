package io.lathe.internal.routing;

import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.bundle.RuntimeFacts;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Opens a saved {@link RoutingCandidate}. It builds nothing: the optimizer makes a routing plan out
 * of other providers' candidates, once it has timed them.
 */
public final class RoutingProvider implements Provider {
  public static final String NAME = "routing";

  private final List<Provider> known;

  /** One of the plans in a saved routing plan. */
  public record Member(Provider provider, Path folder) {}

  /** Opens members with the providers on the class path. */
  public RoutingProvider() {
    this(List.of());
  }

  /** Opens members with these providers, before those on the class path. */
  public RoutingProvider(List<Provider> known) {
    this.known = List.copyOf(known);
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Device device() {
    return known.isEmpty() ? Device.CPU : known.getFirst().device();
  }

  @Override
  public Precision precision() {
    return known.stream()
        .map(Provider::precision)
        .max(Comparator.naturalOrder())
        .orElse(Precision.FP32);
  }

  @Override
  public boolean appliesTo(Model model) {
    return false;
  }

  @Override
  public Candidate build(BuildRequest request) {
    throw new UnsupportedModelException("a routing plan is made of other providers' plans");
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    return open(folder, OpenOptions.defaults().withProgress(progress));
  }

  @Override
  public Plan open(Path folder, OpenOptions options) throws IOException {
    List<Member> saved = members(folder);
    saved.forEach(member -> member.provider.checkAvailable());
    Routes routes = RoutingFile.read(folder).table();
    List<Plan> members = new ArrayList<>();
    try {
      for (Member member : saved) {
        members.add(member.provider.open(member.folder, options));
      }
      return RoutingPlan.of(members, routes);
    } finally {
      if (members.size() < saved.size()) {
        RoutingPlan.closeAll(members);
      }
    }
  }

  @Override
  public Map<String, String> environment(Path folder) {
    Map<String, String> facts = new TreeMap<>();
    for (Member member : members(folder)) {
      RuntimeFacts.of(member.provider, member.folder)
          .forEach(
              (key, fact) -> facts.merge(key, fact, (a, b) -> a.equals(b) ? a : a + " and " + b));
    }
    return facts;
  }

  @Override
  public List<Map<String, Shape>> tunedShapes(Path folder) {
    Routes routes = RoutingFile.read(folder).table();
    return Stream.concat(
            routes.table().keySet().stream(), routes.ranges().keySet().stream().map(CallRange::min))
        .toList();
  }

  /** Returns the members of the plan in a folder, in the order in which the routes number them. */
  public List<Member> members(Path folder) {
    List<Provider> all = new ArrayList<>(known);
    all.addAll(Providers.installed(_ -> {}));
    List<Member> members = new ArrayList<>();
    for (String name : RoutingFile.read(folder).members()) {
      members.add(new Member(named(name, all), RoutingFile.folderOf(folder, members.size())));
    }
    return members;
  }

  /** Returns the provider and the folder of the member to which a saved plan sends a call. */
  public static Map.Entry<String, Path> memberFor(Path folder, Map<String, Shape> shapes) {
    RoutingFile file = RoutingFile.read(folder);
    int member = file.table().memberFor(shapes);
    return Map.entry(file.members().get(member), RoutingFile.folderOf(folder, member));
  }

  private static Provider named(String name, List<Provider> all) {
    return all.stream()
        .filter(provider -> provider.name().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                new UnavailableException(
                    ("the routing plan needs the provider '%s', which is not on the class path: add"
                            + " the jar that registers it, or optimize the model again here")
                        .formatted(name)));
  }
}
