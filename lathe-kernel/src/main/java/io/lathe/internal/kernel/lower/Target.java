package io.lathe.internal.kernel.lower;

/**
 * What kernels need to know of a device.
 *
 * @param capability a GPU's compute capability as in its name, 90 for sm_90; 0 for a CPU
 * @param multiprocessors on a CPU, its cores
 * @param sharedBytes the most shared memory that one block can ask for
 */
public record Target(int capability, int multiprocessors, int sharedBytes) {
  /** Hopper's warpgroup instructions need the variant that no later GPU runs. */
  public String architecture() {
    return "sm_" + capability + (capability == 90 ? "a" : "");
  }
}
