package io.lathe.internal.kernel.lower;

import io.lathe.plan.Device;

/**
 * The combinations of a device, a layout, a policy for formats and fusion in which plans are
 * lowered. Lowering asks for each of these, and never which combination it has.
 */
public enum Style {
  PLAIN(Device.CUDA, ImageLayout.AS_WRITTEN, FormatPolicy.FP32, false),
  HALF(Device.CUDA, ImageLayout.CHANNELS_LAST, FormatPolicy.FP16, false),
  FUSED(Device.CUDA, ImageLayout.CHANNELS_LAST, FormatPolicy.FP16, true),
  FP8(Device.CUDA, ImageLayout.CHANNELS_LAST, FormatPolicy.FP8, true),
  MIXED(Device.CUDA, ImageLayout.CHANNELS_LAST, FormatPolicy.AS_TYPED, true),
  TF32(Device.CUDA, ImageLayout.CHANNELS_LAST, FormatPolicy.TF32, true),
  /** For kernels that run inside a CPU session. */
  ROW_MAJOR(Device.CPU, ImageLayout.AS_WRITTEN, FormatPolicy.FP32, true);

  /** How images lie in memory between steps. */
  public enum ImageLayout {
    AS_WRITTEN,
    CHANNELS_LAST
  }

  /** How {@link Formats} gives each value its type. */
  public enum FormatPolicy {
    FP32,
    /** FP32, with large products in TF32. */
    TF32,
    /** FP16 wherever the precision pass allows it and it pays. */
    FP16,
    /** The same, but with the operands of large matrix products in FP8. */
    FP8,
    /** FP16 just where the model itself has it. */
    AS_TYPED
  }

  private final Device device;
  private final ImageLayout images;
  private final FormatPolicy formats;
  private final boolean fuses;

  Style(Device device, ImageLayout images, FormatPolicy formats, boolean fuses) {
    this.device = device;
    this.images = images;
    this.formats = formats;
    this.fuses = fuses;
  }

  public Device device() {
    return device;
  }

  public ImageLayout images() {
    return images;
  }

  public FormatPolicy formats() {
    return formats;
  }

  /** Whether nodes are fused into steps, and a Concat is written in place. */
  public boolean fuses() {
    return fuses;
  }
}
