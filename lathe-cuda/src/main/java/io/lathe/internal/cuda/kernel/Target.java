package io.lathe.internal.cuda.kernel;

/**
 * What kernels need to know of a GPU.
 *
 * @param capability the compute capability as in its name: 90 for sm_90
 * @param sharedBytes the most shared memory that one block can ask for
 */
public record Target(int capability, int multiprocessors, int sharedBytes) {
  public String architecture() {
    return "sm_" + capability;
  }
}
