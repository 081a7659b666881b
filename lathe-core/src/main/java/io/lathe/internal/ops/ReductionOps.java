package io.lathe.internal.ops;

import static io.lathe.internal.ops.Operator.family;

import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** Reductions, and the normalizations and scans that are built on them. */
final class ReductionOps {
  private ReductionOps() {}

  static List<Operator> all() {
    return Stream.of(
            family(
                """
                ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
                ReduceSum ReduceSumSquare
                """,
                name -> Operator.of(name, ReductionOps::reduce)),
            family(
                "ArgMax ArgMin",
                name -> Operator.of(name, ReductionOps::argReduce).typed(DataType.INT64)),
            family(
                """
                CumProd CumSum GroupNormalization Hardmax LogCumSumExp
                LogSoftmax LpNormalization LRN MeanVarianceNormalization Softmax
                """,
                ElementwiseShapes::unary),
            List.of(
                Operator.of("ReduceProd", ReductionOps::reduce)
                    .computing((call, _, _) -> productOfAll(call)),
                Operator.of("InstanceNormalization", ReductionOps::byChannel),
                // The outputs of training are statistics, like input 3.
                Operator.of(
                        "BatchNormalization",
                        call -> call.output() == 0 ? byChannel(call) : call.dims(3))
                    .typed(call -> call.type(call.output() == 0 ? 0 : 3)),
                Operator.of("LayerNormalization", ReductionOps::layerNorm)
                    .typed(
                        call ->
                            call.output() == 0
                                ? call.type(0)
                                : call.typeAttribute("stash_type").orElse(DataType.FLOAT32)),
                Operator.of("RMSNormalization", ReductionOps::layerNorm)
                    .typed(call -> call.type(1))))
        .flatMap(List::stream)
        .toList();
  }

  private static List<Size> reduce(Call call) {
    List<Integer> axes = Call.axes(call.list("axes", 1).orElse(List.of()), call.rank(0));
    boolean all = axes.isEmpty() && call.attribute("noop_with_empty_axes", 0) == 0;
    return reduce(call, axis -> all || axes.contains(axis));
  }

  private static List<Size> argReduce(Call call) {
    int reduced = call.axis(0);
    return reduce(call, axis -> axis == reduced);
  }

  private static List<Size> reduce(Call call, IntPredicate reduced) {
    List<Size> input = call.dims(0);
    List<Size> dims = new ArrayList<>();
    for (int axis = 0; axis < input.size(); axis++) {
      if (!reduced.test(axis)) {
        dims.add(input.get(axis));
      } else if (call.attribute("keepdims", 1) != 0) {
        dims.add(Size.ONE);
      }
    }
    return dims;
  }

  private static Size productOfAll(Call call) {
    Undecided.unless(Size.product(reduce(call)).is(1));
    return Size.product(call.values(0));
  }

  private static List<Size> byChannel(Call call) {
    List<Size> dims = call.dims(0);
    call.requireDim(1, 0, dims.size() > 1 ? dims.get(1) : Size.ONE);
    return dims;
  }

  private static List<Size> layerNorm(Call call) {
    if (call.output() == 0) {
      call.requireBroadcast(1, call.dims(0));
      call.requireBroadcast(2, call.dims(0));
      return call.dims(0);
    }
    int first = call.axis(-1);
    return reduce(call, axis -> axis >= first);
  }
}
