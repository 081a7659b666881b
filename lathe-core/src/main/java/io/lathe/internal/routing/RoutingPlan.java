package io.lathe.internal.routing;

import io.lathe.model.Signature;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;

/** Passes each call to one of several plans for the same model, and closes them with itself. */
sealed class RoutingPlan<P extends Plan> implements Plan {
  final List<P> members;
  final Routes routes;

  private RoutingPlan(List<P> members, Routes routes) {
    this.members = List.copyOf(members);
    this.routes = routes;
  }

  /** Returns a {@link DevicePlan} if every member is one. */
  static Plan of(List<Plan> members, Routes routes) {
    return members.stream().allMatch(DevicePlan.class::isInstance)
        ? new OnDevice(members.stream().map(DevicePlan.class::cast).toList(), routes)
        : new RoutingPlan<>(members, routes);
  }

  /** Closes every plan, even if closing one of them fails. */
  static void closeAll(List<? extends Plan> plans) {
    if (!plans.isEmpty()) {
      try (Plan _ = plans.getFirst()) {
        closeAll(plans.subList(1, plans.size()));
      }
    }
  }

  final P memberFor(Map<String, Shape> signature) {
    return members.get(routes.memberFor(signature));
  }

  @Override
  public Signature signature() {
    return members.getFirst().signature();
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return memberFor(Routes.signature(inputs)).run(inputs);
  }

  @Override
  public long repeatedCalls() {
    return members.stream().mapToLong(Plan::repeatedCalls).sum();
  }

  @Override
  public void close() {
    closeAll(members);
  }

  private static final class OnDevice extends RoutingPlan<DevicePlan> implements DevicePlan {
    OnDevice(List<DevicePlan> members, Routes routes) {
      super(members, routes);
    }

    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      // Types that are not exact match no route, and the member says what is wrong with them.
      DevicePlan member =
          inputs.values().stream().allMatch(type -> type.shape().isPresent())
              ? memberFor(Routes.signature(inputs, type -> type.shape().orElseThrow()))
              : members.get(routes.fallback());
      return member.outputTypes(inputs);
    }

    @Override
    public void enqueue(
        Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream) {
      memberFor(Routes.signature(inputs, DeviceTensor::shape)).enqueue(inputs, outputs, stream);
    }

    @Override
    public void synchronize(long stream) {
      members.forEach(member -> member.synchronize(stream));
    }

    @Override
    public long deviceBytes() {
      return members.stream().mapToLong(DevicePlan::deviceBytes).sum();
    }
  }
}
