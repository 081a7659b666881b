package io.lathe.internal.ort;

import io.lathe.internal.util.OptionRules;
import io.lathe.internal.util.OptionRules.Rule;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The options of ONNX Runtime's GPU providers that a user may set, under ONNX Runtime's own names.
 * Left out are those that are lossy beyond FP16, that need fixed device buffers (CUDA graphs), and
 * that name files or pointers, which a bundle could not carry.
 */
final class GpuOptions {
  /** Lathe's own: {@code refuse} fails a plan of which any node would run on the CPU. */
  static final String CPU_FALLBACK = "cpu_fallback";

  static final String TF32 = "use_tf32";
  static final String FP16 = "trt_fp16_enable";

  private static final Rule FLAG = Rule.oneOf("0", "1");

  static final OptionRules CUDA =
      rules(
          "ort-cuda",
          Map.of(
              "gpu_mem_limit",
              Rule.COUNT,
              "sdpa_kernel",
              Rule.COUNT,
              "arena_extend_strategy",
              Rule.oneOf("kNextPowerOfTwo", "kSameAsRequested"),
              "cudnn_conv_algo_search",
              Rule.oneOf("EXHAUSTIVE", "HEURISTIC", "DEFAULT")),
          TF32,
          "prefer_nhwc",
          "fuse_conv_bias",
          "cudnn_conv_use_max_workspace",
          "cudnn_conv1d_pad_to_nc1d",
          "enable_skip_layer_norm_strict_mode");

  static final OptionRules TENSOR_RT =
      rules(
          "ort-tensorrt",
          Map.of(
              "trt_max_workspace_size", Rule.COUNT,
              "trt_min_subgraph_size", Rule.COUNT,
              "trt_max_partition_iterations", Rule.COUNT,
              "trt_auxiliary_streams", Rule.COUNT,
              "trt_builder_optimization_level", Rule.oneOf("0", "1", "2", "3", "4", "5"),
              "trt_tactic_sources", Rule.TEXT,
              "trt_op_types_to_exclude", Rule.TEXT,
              "trt_profile_min_shapes", Rule.TEXT,
              "trt_profile_opt_shapes", Rule.TEXT,
              "trt_profile_max_shapes", Rule.TEXT),
          FP16,
          "trt_layer_norm_fp32_fallback",
          "trt_context_memory_sharing_enable",
          "trt_sparsity_enable",
          "trt_engine_hw_compatible");

  private GpuOptions() {}

  private static OptionRules rules(String provider, Map<String, Rule> valued, String... flags) {
    Map<String, Rule> all = new HashMap<>(valued);
    all.put(CPU_FALLBACK, Rule.oneOf("allow", "refuse"));
    Stream.of(flags).forEach(flag -> all.put(flag, FLAG));
    return new OptionRules(provider, Map.copyOf(all));
  }
}
