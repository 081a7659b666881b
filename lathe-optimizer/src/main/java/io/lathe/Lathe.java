package io.lathe;

import io.lathe.model.Model;

/** The main job in one call. {@link Optimizer#builder} has the settings. */
public final class Lathe {
  private Lathe() {}

  /** Does what {@link Optimizer#optimize} does, with the default settings. */
  public static Decision optimize(Model model, Workload workload) {
    return Optimizer.builder().build().optimize(model, workload);
  }
}
