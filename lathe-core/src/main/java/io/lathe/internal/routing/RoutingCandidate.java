package io.lathe.internal.routing;

import io.lathe.plan.Candidate;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.TreeMap;

/** Several candidates as one, each serving the calls that it is best at. */
public final class RoutingCandidate implements Candidate {
  private final SequencedMap<String, Candidate> members;
  private final List<String> names;
  private final Routes routes;
  private final Plan plan;

  /**
   * Joins candidates, whose plans are then closed with this one's.
   *
   * @param members by their providers' names, in the order in which the routes number them
   */
  public RoutingCandidate(SequencedMap<String, Candidate> members, Routes routes) {
    this.members = new LinkedHashMap<>(members);
    this.names = List.copyOf(members.keySet());
    this.routes = routes;
    this.plan = RoutingPlan.of(members.values().stream().map(Candidate::plan).toList(), routes);
  }

  @Override
  public Plan plan() {
    return plan;
  }

  @Override
  public void save(Path folder) throws IOException {
    RoutingFile.write(folder, names, routes);
    int number = 0;
    for (Candidate member : members.values()) {
      member.save(Files.createDirectory(RoutingFile.folderOf(folder, number++)));
    }
  }

  @Override
  public Map<String, String> configuration() {
    Map<String, String> all = new LinkedHashMap<>();
    routes
        .table()
        .forEach(
            (shapes, member) -> all.put("plan for " + new TreeMap<>(shapes), names.get(member)));
    routes
        .ranges()
        .forEach((range, member) -> all.put("plan for " + range.inputs(), names.get(member)));
    all.put("plan for other shapes", names.get(routes.fallback()));
    members.forEach(
        (name, member) ->
            member.configuration().forEach((key, value) -> all.put(name + ": " + key, value)));
    return all;
  }

  @Override
  public List<Placement> placements() {
    List<Placement> all = new ArrayList<>();
    members.forEach(
        (name, member) -> {
          for (Placement each : member.placements()) {
            all.add(
                new Placement(each.nodes(), each.device(), name + ": " + each.implementation()));
          }
        });
    return all;
  }
}
