package io.lathe.internal.kernel.cpu;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Digest;
import io.lathe.internal.kernel.lower.Pieces.Piece;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.lower.WeightPacker;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * One launch as the source of a shared library, which ONNX Runtime takes for an operator.
 *
 * @param key names its content, headers included, and is also the operator's name
 * @param ports the memory that it touches: its inputs, and then its outputs
 */
record Unit(String key, String text, Template template, List<Buffer> ports, int inputs, long jobs) {
  static final SortedMap<String, String> HEADERS = headers();
  private static final String HEADERS_DIGEST = Digest.of(HEADERS.toString());

  private static SortedMap<String, String> headers() {
    SortedMap<String, String> headers = new TreeMap<>(Resources.commonHeaders());
    Stream.of("lathe.h", "operator.h", "vector_math.h")
        .forEach(name -> headers.put(name, Resources.text(Unit.class, name)));
    return Collections.unmodifiableSortedMap(headers);
  }

  /** Returns the launches of a variant for a piece, in the order in which they run. */
  static List<Unit> of(Variant variant, Piece piece) {
    Graph graph = piece.model().graph();
    Shape result = graph.type(graph.outputs().getFirst()).flatMap(TensorType::shape).orElseThrow();
    Set<Buffer> written = new HashSet<>();
    List<Unit> units = new ArrayList<>();
    for (Launch launch : variant.launches().get()) {
      Map<Boolean, List<Buffer>> isInput =
          launch.operands().stream()
              .map(View::buffer)
              .distinct()
              .collect(
                  Collectors.partitioningBy(buffer -> isGiven(buffer) || written.contains(buffer)));
      List<Buffer> inputs = Objects.requireNonNull(isInput.get(true));
      List<Buffer> outputs = Objects.requireNonNull(isInput.get(false));
      written.addAll(outputs);
      units.add(
          of(
              (Kernel) launch,
              Stream.concat(inputs.stream(), outputs.stream()).toList(),
              inputs.size(),
              result));
    }
    return units;
  }

  private static boolean isGiven(Buffer buffer) {
    return buffer instanceof Buffer.Weight
        || (buffer instanceof Buffer.Edge edge && edge.isInput());
  }

  /** All that is ours stands before the user's text, or has a name that it will not have. */
  private static Unit of(Kernel kernel, List<Buffer> ports, int inputs, Shape result) {
    StringBuilder dims = new StringBuilder();
    StringBuilder table = new StringBuilder();
    for (int i = 0; i < ports.size(); i++) {
      Buffer port = ports.get(i);
      Shape shape = i >= inputs && port instanceof Buffer.Edge ? result : Shape.of(port.count());
      // The zero keeps a scalar's array from being empty.
      dims.append(
          LongStream.of(shape.toArray())
              .mapToObj(size -> size + ", ")
              .collect(joining("", "static const int64_t lathe_dims_" + i + "[] = {", "0};\n")));
      table.append(
          "  {%s, %s, %s, lathe_dims_%s, %s},\n"
              .formatted(
                  port.type().dataType().onnxCode(),
                  port.count(),
                  shape.rank(),
                  i,
                  port instanceof Buffer.Counters));
    }
    String pointers =
        kernel.operands().stream()
            .map(
                view ->
                    "(%s*)((void**)lathe_addresses)[%s] + %s"
                        .formatted(
                            view.type().cudaName(), ports.indexOf(view.buffer()), view.offset()))
            .collect(joining(",\n      "));
    long jobs = kernel.grid().blocks().count();
    String body =
        """
        #define LATHE_INPUTS %s
        #define LATHE_PORTS %s
        #define LATHE_JOBS %s
        #include "operator.h"
        %sconst lathe_shim::Port lathe_shim::ports[] = {
        %s};
        %s

        #line 1 "generated"
        void lathe_job(void* lathe_addresses, size_t lathe_index) {
          // Inlined, the kernel would lose what its parameter says of pointers that do not overlap.
          void (*volatile lathe_entry)(Io, int) = %s;
          lathe_entry({
              %s}, (int)lathe_index);
        }
        """
            .formatted(
                inputs, ports.size(), jobs, dims, table, kernel.source(), kernel.name(), pointers);
    String key = "Kernel_" + Digest.of(HEADERS_DIGEST + body);
    return new Unit(
        key, "#define LATHE_NAME \"" + key + "\"\n" + body, kernel.template(), ports, inputs, jobs);
  }

  /** Returns a constant as the kernel reads it. */
  static Tensor pack(Buffer.Weight weight) {
    Tensor source = weight.source();
    if (weight.gather().isRowMajor()
        && weight.count() == source.shape().size()
        && weight.type().dataType() == source.dataType()) {
      return source;
    }
    Tensor packed = Tensor.zeros(weight.type().dataType(), Shape.of(weight.count()));
    WeightPacker.pack(weight, packed.data());
    return packed;
  }
}
