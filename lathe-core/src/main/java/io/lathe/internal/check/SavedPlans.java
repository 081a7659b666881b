package io.lathe.internal.check;

import io.lathe.internal.routing.Routes;
import io.lathe.internal.routing.RoutingProvider;
import io.lathe.internal.routing.RoutingProvider.Member;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The plans in a bundle's folder: its own, or the members of a routing plan. */
record SavedPlans(Provider provider, Path folder) {
  List<Member> all() {
    return provider instanceof RoutingProvider routing
        ? routing.members(folder)
        : List.of(new Member(provider, folder));
  }

  Member serving(Map<String, Shape> shapes) {
    if (!(provider instanceof RoutingProvider)) {
      return all().getFirst();
    }
    Path own = RoutingProvider.memberFor(folder, shapes).getValue();
    return all().stream().filter(member -> member.folder().equals(own)).findFirst().orElseThrow();
  }

  /** Returns nothing if the provider stores its plan in a form of its own. */
  static Optional<Model> model(Member member) {
    return Optional.of(member.folder().resolve("model.onnx"))
        .filter(Files::isRegularFile)
        .map(Model::read);
  }

  /** Whether a call runs on a CPU whose integer kernels get its quantized model wrong. */
  boolean saturates(Map<String, Tensor> inputs) {
    Member member = serving(Routes.signature(inputs));
    return member.provider().device() == Device.CPU
        && ReferenceRuntime.installed()
            .flatMap(runtime -> model(member).map(model -> runtime.saturates(model, inputs)))
            .orElse(false);
  }
}
