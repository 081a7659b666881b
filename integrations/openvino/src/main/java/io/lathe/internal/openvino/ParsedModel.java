package io.lathe.internal.openvino;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.util.Cores;
import io.lathe.internal.util.Scratch;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;

/** A model as OpenVINO has read it, which is compiled for the CPU in FP32. */
final class ParsedModel implements AutoCloseable {
  static final String THREADS = "INFERENCE_NUM_THREADS";
  private static final String PRECISION = "INFERENCE_PRECISION_HINT";

  /** Left to itself, OpenVINO computes in bfloat16 on processors that have it. */
  private static final Map<String, String> EXACT =
      Map.of(PRECISION, "f32", "EXECUTION_MODE_HINT", "ACCURACY");

  /** Pinning would tie the caller's own threads to cores. */
  private static final Map<String, String> DEFAULTS =
      Map.of("PERFORMANCE_HINT", "LATENCY", "ENABLE_CPU_PINNING", "NO");

  private final OpenVino ov = OpenVino.get();
  private final GuardedIndices guarded;
  private final Map<String, String> properties = new TreeMap<>(DEFAULTS);
  private final MemorySegment handle;

  ParsedModel(Model original, Map<String, String> options) {
    guarded = new GuardedIndices(original);
    properties.putAll(options);
    properties.putAll(EXACT);
    fitThreads();
    Model model = DivisionGuard.apply(guarded.model(), EnumSet.allOf(DivisionGuard.Fault.class));
    handle = model.source().map(file -> read(ov, file)).orElseGet(() -> readCopy(ov, model));
  }

  /** OpenVINO keeps to the CPU mask by itself, but not to a container's limit. */
  private void fitThreads() {
    if (Cores.areLimited()) {
      properties.putIfAbsent(THREADS, Integer.toString(Cores.usable()));
    }
  }

  private static MemorySegment readCopy(OpenVino ov, Model model) {
    try (Scratch scratch = Scratch.create()) {
      Path file = scratch.folder().resolve("model.onnx");
      model.write(file);
      return read(ov, file);
    }
  }

  private static MemorySegment read(OpenVino ov, Path file) {
    try (Arena arena = Arena.ofConfined()) {
      return ov.create(
          "ov_core_read_model", ov.core(), arena.allocateFrom(file.toString()), MemorySegment.NULL);
    } catch (LatheException e) {
      String message = String.valueOf(e.getMessage());
      if (message.contains("Available frontends:")
          && !message.matches(".*frontends:.*\\bonnx\\b.*")) {
        throw new UnavailableException(
            "OpenVINO lacks its ONNX front end. " + Installation.REMEDY, e);
      }
      throw refusal(e);
    }
  }

  /** Compiles the model with its input shapes as they stand. */
  CompiledModel compile() {
    MemorySegment compiled;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(ADDRESS);
      List<Object> arguments =
          new ArrayList<>(
              List.of(
                  ov.core(),
                  handle,
                  arena.allocateFrom(OpenVino.DEVICE),
                  2L * properties.size(),
                  result));
      int fixed = arguments.size();
      properties.forEach(
          (key, value) ->
              arguments.addAll(List.of(arena.allocateFrom(key), arena.allocateFrom(value))));
      ov.callVariadic("ov_core_compile_model", fixed, arguments.toArray());
      compiled = result.get(ADDRESS, 0);
    } catch (LatheException e) {
      throw refusal(e);
    }
    CompiledModel network;
    try {
      network = new CompiledModel(ov, compiled, guarded);
    } catch (RuntimeException e) {
      ov.free("ov_compiled_model_free", compiled);
      throw e;
    }
    String precision = network.property(PRECISION);
    if (!precision.equals("f32")) {
      network.close();
      throw new UnsupportedModelException(
          "OpenVINO would compute in " + precision + ", not in FP32");
    }
    return network;
  }

  /** Fixes the shapes of these inputs, for the compilations that follow. */
  void reshape(Map<String, Shape> shapes) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment names = arena.allocate(ADDRESS, shapes.size());
      // An ov_partial_shape_t is its rank, then a pointer to its axes, each as a minimum and
      // maximum.
      MemorySegment partial = arena.allocate(JAVA_LONG, 3L * shapes.size());
      long i = 0;
      for (Map.Entry<String, Shape> input : shapes.entrySet()) {
        long[] bounds =
            Arrays.stream(input.getValue().toArray())
                .flatMap(size -> LongStream.of(size, size))
                .toArray();
        names.setAtIndex(ADDRESS, i, arena.allocateFrom(input.getKey()));
        partial.setAtIndex(JAVA_LONG, 3 * i, input.getValue().rank());
        partial.setAtIndex(JAVA_LONG, 3 * i + 1, input.getValue().rank());
        partial.setAtIndex(ADDRESS, 3 * i + 2, arena.allocateFrom(JAVA_LONG, bounds));
        i++;
      }
      ov.call("ov_model_reshape", handle, names, partial, i);
    } catch (LatheException e) {
      throw refusal(e);
    }
  }

  private static UnsupportedModelException refusal(LatheException cause) {
    return new UnsupportedModelException(
        "OpenVINO refuses the model: " + cause.getMessage(), cause);
  }

  @Override
  public void close() {
    ov.free("ov_model_free", handle);
  }
}
