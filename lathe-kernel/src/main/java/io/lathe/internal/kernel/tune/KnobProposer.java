package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/**
 * Searches a template's knobs with a cost model. The model is asked about a few hundred choices
 * only: the estimate's favourites, a sample of the rest, and the neighbours of those that lead.
 */
final class KnobProposer implements TrialProposer {
  private static final int MIN_FAVOURITES = 128;
  private static final int MAX_FAVOURITES = 320;
  private static final int SAMPLE = 32;
  private static final int LEADERS = 2;

  /** More of its own trials would slow the model, and teach it little. */
  private static final int MAX_OWN_TRIALS = 256;

  /** Without an estimate the head is arbitrary, and says little about what the family can do. */
  private static final int BLIND_TRIALS = 12;

  /** The gain claimed for those, for any where nothing has worked yet, and for a precedent. */
  private static final double BLIND_GAIN = 0.05;

  private static final int MIN_NEWS = 16;

  private final TaskProgress task;
  private final List<Choice> family;
  private final Experience experience;
  private final int known;
  private final boolean estimated;
  private final List<Choice> expanded = new ArrayList<>();
  private @Nullable CostModel model;
  private Optional<Choice> precedent = Optional.empty();
  private int stale;
  private int taken;
  private boolean works;

  KnobProposer(TaskProgress task, List<Choice> family, Experience experience) {
    this.task = task;
    this.family = family;
    this.experience = experience;
    this.known = experience.size();
    this.estimated = !Double.isNaN(family.getFirst().estimate());
  }

  @Override
  public void update() {
    List<Choice> tried = new ArrayList<>(family);
    tried.removeIf(task::isOpen);
    tried.sort(Comparator.comparingDouble(task::time));
    taken = tried.size();
    double best = tried.isEmpty() ? Double.POSITIVE_INFINITY : task.time(tried.getFirst());
    works = Double.isFinite(best);
    // Starting afresh each time that the other tasks' news has trebled costs little in all.
    int news = experience.size() - known;
    if (model == null || news - taken >= stale || model.offer().isEmpty()) {
      model = new CostModel(task, shortlist(), experience);
      stale = Math.max(3 * news, MIN_NEWS);
      expanded.clear();
      precedent = experience.precedent(task, family.getFirst());
      precedent.ifPresent(model::consider);
    }
    tried.stream().limit(MAX_OWN_TRIALS).forEach(model::consider);
    for (Choice leader : tried.subList(0, Math.min(LEADERS, taken))) {
      if (!expanded.contains(leader)) {
        expanded.add(leader);
        family.stream().filter(other -> areNeighbours(leader, other)).forEach(model::consider);
      }
    }
    precedent = precedent.filter(task::isOpen);
    model.update(best);
  }

  private List<Choice> shortlist() {
    List<Choice> open = new ArrayList<>(family.subList(1, family.size()));
    open.removeIf(choice -> !task.isOpen(choice));
    int favourites = Math.clamp(family.size() / 4, MIN_FAVOURITES, MAX_FAVOURITES);
    int ordered = estimated ? Math.min(favourites, open.size()) : 0;
    Collections.shuffle(open.subList(ordered, open.size()), new Random(0));
    open.addFirst(family.getFirst());
    return open.subList(0, Math.min(open.size(), favourites + SAMPLE));
  }

  private static boolean areNeighbours(Choice a, Choice b) {
    int differences = 0;
    for (Map.Entry<String, Double> knob : a.knobs().entrySet()) {
      if (!knob.getValue().equals(b.knobs().get(knob.getKey())) && ++differences > 1) {
        return false;
      }
    }
    return true;
  }

  @Override
  public Optional<Offer> offer() {
    if (precedent.isPresent()) {
      return Optional.of(new Offer(precedent.get(), BLIND_GAIN));
    }
    Optional<Offer> offer = Objects.requireNonNull(model).offer();
    if (taken < BLIND_TRIALS
        && (!works || !estimated || FamilyStatistics.isUsers(family.getFirst()))) {
      return offer.map(next -> new Offer(next.choice(), Math.max(next.gain(), BLIND_GAIN)));
    }
    return works ? offer : offer.map(next -> new Offer(next.choice(), 0));
  }

  @Override
  public Optional<Choice> favourite() {
    return precedent.or(Objects.requireNonNull(model)::favourite);
  }

  @Override
  public void accept(Choice choice) {
    taken++;
    precedent = Optional.empty();
    Objects.requireNonNull(model).accept(choice);
  }
}
