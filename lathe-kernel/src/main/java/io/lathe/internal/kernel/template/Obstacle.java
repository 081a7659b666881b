package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Target;
import java.util.Optional;

/** Why a template has no variant for an operation of its pattern. */
public final class Obstacle {
  private Obstacle() {}

  /** Returns what stopped the setting that got furthest, or nothing if some setting is legal. */
  public static Optional<String> to(Template template, Operation operation, Target target) {
    return template
        .header()
        .matches(operation, target)
        .findFirst()
        .flatMap(match -> Space.obstacle(template, match));
  }
}
