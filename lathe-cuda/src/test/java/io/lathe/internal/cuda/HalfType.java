package io.lathe.internal.cuda;

import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.WeightPacker;
import java.lang.foreign.MemorySegment;
import java.util.SortedMap;

/** The 16-bit float with which a test builds kernels that were lowered for FP16. */
enum HalfType {
  FP16,

  /** No provider has it. All that the kernels learn of it is one entry in {@code elements.cuh}. */
  BFLOAT16 {
    @Override
    SortedMap<String, String> headers() {
      SortedMap<String, String> headers = super.headers();
      String entry = "EACH(bfloat16, \"bf16\", 8, __VA_ARGS__)";
      headers.compute(
          "elements.cuh", (_, text) -> text.replace("EACH(half,", entry + " EACH(half,"));
      return headers;
    }

    // Changes only the generated preamble, which is where a lowering's types show.
    @Override
    String source(String source) {
      int template = source.indexOf("#line 1");
      return source.substring(0, template).replaceAll("\\bhalf\\b", "bfloat16")
          + source.substring(template);
    }

    @Override
    void pack(Buffer.Weight weight, MemorySegment into) {
      super.pack(weight, into);
      for (long i = 0; weight.type() == ElementType.F16 && i < weight.count(); i++) {
        float value = Float.float16ToFloat(into.getAtIndex(JAVA_SHORT_UNALIGNED, i));
        into.setAtIndex(
            JAVA_SHORT_UNALIGNED, i, (short) ((Float.floatToIntBits(value) + 0x8000) >> 16));
      }
    }
  };

  SortedMap<String, String> headers() {
    return Sources.headers();
  }

  String source(String source) {
    return source;
  }

  void pack(Buffer.Weight weight, MemorySegment into) {
    WeightPacker.pack(weight, into);
  }
}
