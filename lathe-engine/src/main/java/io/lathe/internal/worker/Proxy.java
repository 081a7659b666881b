package io.lathe.internal.worker;

import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/** Stands for a provider. What loads no library is asked of the instance in this process. */
abstract sealed class Proxy implements Provider permits LocalProvider, RemoteProvider {
  final Provider local;
  final Map<String, String> options;

  /** Takes a provider that has been given these options already. */
  Proxy(Provider local, Map<String, String> options) {
    this.local = local;
    this.options = options;
  }

  @Override
  public final String name() {
    return local.name();
  }

  @Override
  public final Device device() {
    return local.device();
  }

  @Override
  public final Precision precision() {
    return local.precision();
  }

  @Override
  public final ProviderRole role() {
    return local.role();
  }

  @Override
  public final boolean isBaseline() {
    return local.isBaseline();
  }

  @Override
  public final boolean appliesTo(Model model) {
    return local.appliesTo(model);
  }

  @Override
  public final boolean appliesTo(Model model, Tuning tuning) {
    return local.appliesTo(model, tuning);
  }

  @Override
  public final boolean hasFullRange() {
    return local.hasFullRange();
  }

  @Override
  public final Duration compileTime() {
    return local.compileTime();
  }

  @Override
  public final Plan open(Path folder, Progress progress) throws IOException {
    return local.open(folder, progress);
  }

  @Override
  public final Plan open(Path folder, OpenOptions options) throws IOException {
    return local.open(folder, options);
  }

  /** Adds to a candidate's configuration the user's options, and where it was measured. */
  final Map<String, String> describe(Map<String, String> configuration, String process) {
    Map<String, String> all = new LinkedHashMap<>(configuration);
    options.forEach((key, value) -> all.put("option " + key, value));
    all.put("process", process);
    return all;
  }
}
