package io.lathe.internal.role;

/** When a provider competes, and what else it is used for. The optimizer knows none by name. */
public sealed interface ProviderRole {
  /** Always competes. */
  record Regular() implements ProviderRole {}

  /**
   * Always competes, and is what the tools run a model with on its device when it has no bundle.
   */
  record Standard() implements ProviderRole {}

  /** Takes the baseline's place when no baseline on its device is valid. */
  record Reserve() implements ProviderRole {}

  /**
   * Competes when another provider's plan has failed or was rejected.
   *
   * @param of the name of that provider
   * @param onRepairedModel whether it is given the model in FP16 but for the layers that cannot
   *     bear it
   */
  record Rescue(String of, boolean onRepairedModel) implements ProviderRole {}

  default boolean alwaysCompetes() {
    return this instanceof Regular || this instanceof Standard;
  }
}
