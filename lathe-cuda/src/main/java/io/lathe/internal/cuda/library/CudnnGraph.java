package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.library.Descriptors.Draft;
import io.lathe.internal.cuda.library.StandardEpilogue.Activation;
import io.lathe.internal.cuda.library.StandardEpilogue.Clip;
import io.lathe.internal.cuda.library.StandardEpilogue.Plain;
import io.lathe.internal.kernel.lower.Geometry;
import io.lathe.internal.kernel.lower.View;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Describes convolution → residual → bias → activation to cuDNN, in the order that its precompiled
 * engines recognise. A tensor's id is its position among the staged operands, counted from 1.
 */
final class CudnnGraph {
  private static final int FLOAT = TypeCodes.FLOAT.cudnn();
  private static final int CROSS_CORRELATION = 1;
  private static final int PROPAGATE_NAN = 1;
  private static final int ADD = 0;
  private static final int RELU = 100;
  private static final int TANH = 101;
  private static final int SIGMOID = 102;
  private static final int GELU = 104;
  private static final int SWISH = 106;
  private static final int GELU_TANH = 107;
  private static final int FIRST_VIRTUAL_ID = 100;

  private final Descriptors descriptors;
  private final Staged staged;
  private final Geometry geometry;
  private final List<Long> operations = new ArrayList<>();

  private CudnnGraph(Descriptors descriptors, Staged staged) {
    this.descriptors = descriptors;
    this.staged = staged;
    this.geometry = staged.conv.geometry();
  }

  /** Returns the finished operation graph, which belongs to {@code descriptors}. */
  static long describe(Descriptors descriptors, Staged staged, long handle) {
    return new CudnnGraph(descriptors, staged).build(handle);
  }

  private record Stage(long pointwise, Optional<Long> operand) {}

  private long build(long handle) {
    StandardEpilogue epilogue = staged.epilogue;
    long channels = staged.conv.outChannels();
    long[] outDims = {geometry.batch(), channels, geometry.height().out(), geometry.width().out()};
    int operands = staged.operands().size();
    List<Stage> stages = new ArrayList<>();
    epilogue.residual().ifPresent(view -> stages.add(add(tensor(operands, view, outDims))));
    epilogue.bias().ifPresent(view -> stages.add(add(tensor(4, view, 1, channels, 1, 1))));
    if (epilogue.activation() != Plain.IDENTITY) {
      stages.add(new Stage(activation(epilogue.activation()), Optional.empty()));
    }

    long output = tensor(3, staged.output, outDims);
    long value = stages.isEmpty() ? output : virtual(outDims);
    operations.add(convolution(value));
    for (int i = 0; i < stages.size(); i++) {
      long next = i == stages.size() - 1 ? output : virtual(outDims);
      Draft operation =
          descriptors
              .create(Descriptors.Kind.POINTWISE_OPERATION)
              .set(CudnnField.OPERATION_POINTWISE, stages.get(i).pointwise)
              .set(CudnnField.OPERATION_X, value)
              .set(CudnnField.OPERATION_Y, next);
      stages.get(i).operand.ifPresent(operand -> operation.set(CudnnField.OPERATION_B, operand));
      operations.add(operation.finish());
      value = next;
    }
    return descriptors
        .create(Descriptors.Kind.OPERATION_GRAPH)
        .set(CudnnField.GRAPH_OPERATIONS, operations.stream().mapToLong(Long::longValue).toArray())
        .set(CudnnField.GRAPH_HANDLE, handle)
        .finish();
  }

  private long convolution(long result) {
    Geometry.Axis height = geometry.height();
    Geometry.Axis width = geometry.width();
    long inChannels = staged.conv.inChannels();
    long[] filterDims = {
      staged.conv.outChannels(), inChannels / staged.conv.groups(), height.kernel(), width.kernel()
    };
    long convolution =
        descriptors
            .create(Descriptors.Kind.CONVOLUTION)
            .set(CudnnField.CONVOLUTION_PRECISION, FLOAT)
            .set(CudnnField.CONVOLUTION_MODE, CROSS_CORRELATION)
            .set(CudnnField.CONVOLUTION_SPATIAL_AXES, 2)
            .set(CudnnField.CONVOLUTION_PADS_BEGIN, height.padBegin(), width.padBegin())
            .set(CudnnField.CONVOLUTION_PADS_END, height.padEnd(), width.padEnd())
            .set(CudnnField.CONVOLUTION_DILATIONS, height.dilation(), width.dilation())
            .set(CudnnField.CONVOLUTION_STRIDES, height.stride(), width.stride())
            .finish();
    return descriptors
        .create(Descriptors.Kind.CONVOLUTION_OPERATION)
        .set(
            CudnnField.FORWARD_X,
            tensor(1, staged.input, geometry.batch(), inChannels, height.in(), width.in()))
        .set(CudnnField.FORWARD_W, tensor(2, staged.filter, filterDims))
        .set(CudnnField.FORWARD_Y, result)
        .set(CudnnField.FORWARD_CONVOLUTION, convolution)
        .set(CudnnField.FORWARD_ALPHA, Float.floatToIntBits(1))
        .set(CudnnField.FORWARD_BETA, Float.floatToIntBits(0))
        .finish();
  }

  private Stage add(long operand) {
    return new Stage(pointwise(ADD).finish(), Optional.of(operand));
  }

  private long activation(Activation activation) {
    Draft draft =
        switch (activation) {
          case Clip(float low, float high) ->
              relu()
                  .set(CudnnField.POINTWISE_LOWER_CLIP, Double.doubleToLongBits(low))
                  .set(CudnnField.POINTWISE_UPPER_CLIP, Double.doubleToLongBits(high));
          case Plain.RELU -> relu();
          case Plain.SIGMOID -> pointwise(SIGMOID);
          case Plain.SILU -> pointwise(SWISH);
          case Plain.GELU -> pointwise(GELU);
          case Plain.GELU_TANH -> pointwise(GELU_TANH);
          case Plain.TANH -> pointwise(TANH);
          case Plain.IDENTITY -> throw new IllegalArgumentException("there is no activation");
        };
    return draft.finish();
  }

  private Draft relu() {
    return pointwise(RELU).set(CudnnField.POINTWISE_NAN, PROPAGATE_NAN);
  }

  private Draft pointwise(int mode) {
    return descriptors
        .create(Descriptors.Kind.POINTWISE)
        .set(CudnnField.POINTWISE_MODE, mode)
        .set(CudnnField.POINTWISE_PRECISION, FLOAT);
  }

  private long tensor(int id, View view, long... dims) {
    long pitch = staged.planar ? dims[1] : view.rowPitch().orElseThrow().value();
    return draft(id, TypeCodes.of(view.type()).cudnn(), dims, pitch).finish();
  }

  private long virtual(long[] dims) {
    int id = FIRST_VIRTUAL_ID + descriptors.count();
    return draft(id, FLOAT, dims, dims[1]).set(CudnnField.TENSOR_VIRTUAL, 1).finish();
  }

  /** cuDNN always lists axes as batch, channel, height, width: the strides give the layout. */
  private Draft draft(int id, int type, long[] dims, long pitch) {
    long pixels = dims[2] * dims[3];
    long[] strides =
        staged.planar
            ? new long[] {dims[1] * pixels, pixels, dims[3], 1}
            : new long[] {pixels * pitch, 1, dims[3] * pitch, pitch};
    return descriptors
        .create(Descriptors.Kind.TENSOR)
        .set(CudnnField.TENSOR_TYPE, type)
        .set(CudnnField.TENSOR_DIMS, dims)
        .set(CudnnField.TENSOR_STRIDES, strides)
        .set(CudnnField.TENSOR_ID, id)
        .set(CudnnField.TENSOR_ALIGNMENT, View.VECTOR_BYTES);
  }
}
