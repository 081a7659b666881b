package io.lathe.internal.kernel.template;

/** A launch of a template, with the source that it is compiled from. */
public sealed interface TemplateLaunch extends Launch permits Kernel, OpenKernel {
  Template template();

  /** Returns the template with the constants and hooks of this launch. */
  String source();

  /** Returns the dynamic shared memory of a block. */
  int sharedBytes();

  /** Returns the name of the function in the source. */
  default String name() {
    return template().function();
  }
}
