package io.lathe.internal.cuda.driver;

import java.lang.foreign.Arena;

/** Captured work that replays with one call. */
public final class CudaGraph implements AutoCloseable {
  private final Gpu gpu;
  private final long graph;
  private final long executable;

  CudaGraph(Gpu gpu, long graph) {
    this.gpu = gpu;
    this.graph = graph;
    try {
      this.executable = gpu.create("cuGraphInstantiateWithFlags", graph, 0);
    } catch (CudaException e) {
      gpu.release("cuGraphDestroy", graph);
      throw e;
    }
  }

  public void launch(long stream) {
    gpu.call("cuGraphLaunch", executable, stream);
  }

  /** Gives a kernel's node other arguments, from the next launch on. */
  public void update(long node, CudaFunction.Call call) {
    try (Arena arena = Arena.ofConfined()) {
      gpu.call("cuGraphExecKernelNodeSetParams_v2", executable, node, call.nodeParameters(arena));
    }
  }

  @Override
  public void close() {
    gpu.release("cuGraphExecDestroy", executable);
    gpu.release("cuGraphDestroy", graph);
  }
}
