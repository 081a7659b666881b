package com.example;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import io.lathe.error.LatheException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** Your own runtime goes here. ONNX Runtime stands in for it, one call at a time. */
final class InHousePlan implements Plan {
  private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
  private final Signature signature;
  private final OrtSession session;
  private boolean closed;

  InHousePlan(Path file, Signature signature, int threads) {
    this.signature = signature;
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      options.setIntraOpNumThreads(threads);
      session = environment.createSession(file.toString(), options);
    } catch (OrtException e) {
      throw new UnsupportedModelException(e.getMessage(), e);
    }
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public synchronized Tensors run(Map<String, Tensor> inputs) {
    if (closed) {
      throw new IllegalStateException("the plan is closed");
    }
    signature.check(inputs);
    Map<String, OnnxTensor> feeds = new HashMap<>();
    try {
      for (Map.Entry<String, Tensor> input : inputs.entrySet()) {
        FloatBuffer values = FloatBuffer.wrap(input.getValue().toFloats());
        long[] shape = input.getValue().shape().toArray();
        feeds.put(input.getKey(), OnnxTensor.createTensor(environment, values, shape));
      }
      try (OrtSession.Result result = session.run(feeds)) {
        // In the model's order, and copied: the outputs belong to the caller.
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        for (Port port : signature.outputs()) {
          OnnxTensor output = (OnnxTensor) result.get(port.name()).orElseThrow();
          Shape shape = Shape.of(output.getInfo().getShape());
          outputs.put(port.name(), Tensor.of(shape, output.getFloatBuffer().array()));
        }
        return Tensors.of(outputs);
      }
    } catch (OrtException e) {
      throw new LatheException(e.getMessage(), e);
    } finally {
      feeds.values().forEach(OnnxTensor::close);
    }
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      try {
        session.close();
      } catch (OrtException e) {
        throw new LatheException(e.getMessage(), e);
      }
    }
  }
}
