package io.lathe.internal.profile;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.routing.Routes;
import io.lathe.internal.routing.RoutingProvider;
import io.lathe.model.Model;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** A saved plan: a bundle's own, or one among which it routes. */
record BundleMember(String name, Path folder) {
  /** Returns the plan that a call with these inputs reaches. */
  BundleMember serving(Map<String, Tensor> inputs) {
    if (!name.equals(RoutingProvider.NAME)) {
      return this;
    }
    Map.Entry<String, Path> member = RoutingProvider.memberFor(folder, Routes.signature(inputs));
    return new BundleMember(member.getKey(), member.getValue());
  }

  Provider provider(Progress progress) {
    return Providers.named(name, Providers.installed(progress::notice))
        .orElseThrow(
            () ->
                new UnavailableException(
                    "the bundle needs the provider '%s', which is not on the class path"
                        .formatted(name)));
  }

  /** Returns the model that the plan keeps, or one with its inputs alone if it keeps none. */
  Model model(boolean trusted, Progress progress) {
    BundleMember any = serving(Map.of());
    Path file = any.folder.resolve("model.onnx");
    if (Files.isRegularFile(file)) {
      return Model.read(file);
    }
    Provider provider = any.provider(progress);
    try (Plan plan =
        provider.open(
            any.folder,
            OpenOptions.defaults().withProgress(progress).withTrustedKernels(trusted))) {
      GraphBuilder graph = new GraphBuilder(13);
      plan.signature().inputs().stream()
          .filter(port -> !port.optional())
          .forEach(port -> graph.input(port.name(), port.type()));
      return Model.of(graph.build());
    } catch (IOException e) {
      throw new BadInputException("cannot read the plan in " + folder + ": " + e, e);
    }
  }
}
