package com.example;

import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;

/** Makes a bundle, once, on the kind of machine that will serve it. */
public final class Optimize {
  private Optimize() {}

  public static void main(String[] args) {
    if (args.length != 3) {
      System.err.println("usage: optimize.jar MODEL.onnx SAMPLE.npz BUNDLE");
      System.exit(2);
    }
    Model model = Model.read(Path.of(args[0]));
    Optimizer optimizer = Optimizer.builder().device(Device.CPU).build();
    try (Tensors sample = Npz.read(Path.of(args[1]));
        Decision decision = optimizer.optimize(model, Workload.of(sample))) {
      decision.saveBundle(Path.of(args[2]));
      System.out.println(decision.reason());
    }
  }
}
