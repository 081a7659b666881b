package io.lathe.internal.cli;

import picocli.CommandLine.Option;

/** The option of every command that runs a bundle. */
final class TrustOption {
  @Option(
      names = "--trust-kernels",
      description = "Run the bundle even if it has a user's kernels, which are native code.")
  boolean granted;
}
