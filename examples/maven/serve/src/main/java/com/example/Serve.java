package com.example;

import io.lathe.bundle.Bundle;
import io.lathe.plan.Plan;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;

/** Opens a bundle once and answers each request with it. It has no optimizer on its class path. */
public final class Serve {
  private Serve() {}

  public static void main(String[] args) {
    if (args.length < 3 || args.length % 2 == 0) {
      System.err.println("usage: serve.jar BUNDLE (REQUEST.npz ANSWER.npz)...");
      System.exit(2);
    }
    try (Plan plan = Bundle.open(Path.of(args[0]))) {
      for (int i = 1; i < args.length; i += 2) {
        try (Tensors request = Npz.read(Path.of(args[i]));
            Tensors answer = plan.run(request.asMap())) {
          Npz.write(Path.of(args[i + 1]), answer.asMap());
        }
      }
    }
  }
}
