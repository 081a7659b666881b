package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.library.Descriptors.Draft;
import io.lathe.internal.kernel.lower.View;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** One of cuDNN's execution plans. */
record CudnnCall(Descriptors descriptors, long plan, List<View> operands, Map<String, byte[]> code)
    implements LibraryCall {

  /** Builds an engine's plan. One that has to be compiled goes through the cache, serialized. */
  static CudnnCall prepare(Staged staged, CudnnEngine engine, CodeCache cache) {
    Descriptors descriptors = new Descriptors();
    try {
      Map<String, byte[]> code = Map.of();
      long plan;
      if (engine.origin() == CudnnEngine.Origin.COMPILED) {
        String recipe =
            "cuDNN %s %s %s %s"
                .formatted(Cudnn.get().version(), engine, staged.epilogue, staged.conv);
        Supplier<byte[]> compiler = () -> compile(staged, engine);
        plan = cache.load(recipe, compiler, serialized -> restore(descriptors, serialized));
        code = Map.of(recipe, cache.get(recipe, compiler));
      } else {
        plan = Cudnn.get().withHandle(handle -> build(descriptors, staged, engine, handle));
      }
      long workspace = descriptors.numbers(plan, CudnnField.PLAN_WORKSPACE, 1)[0];
      return new CudnnCall(descriptors, plan, staged.operands(workspace), code);
    } catch (RuntimeException e) {
      descriptors.close();
      throw e;
    }
  }

  private static long restore(Descriptors descriptors, byte[] serialized) {
    return Cudnn.get()
        .withHandle(
            handle -> draft(descriptors, handle).set(CudnnField.PLAN_JSON, serialized).finish());
  }

  private static byte[] compile(Staged staged, CudnnEngine engine) {
    try (Descriptors descriptors = new Descriptors()) {
      long plan =
          Cudnn.get().withHandleInParallel(handle -> build(descriptors, staged, engine, handle));
      return descriptors.text(plan, CudnnField.PLAN_JSON);
    }
  }

  private static long build(
      Descriptors descriptors, Staged staged, CudnnEngine engine, long handle) {
    long config = engine.configure(descriptors, CudnnGraph.describe(descriptors, staged, handle));
    return draft(descriptors, handle).set(CudnnField.PLAN_CONFIG, config).finish();
  }

  private static Draft draft(Descriptors descriptors, long handle) {
    return descriptors.create(Descriptors.Kind.PLAN).set(CudnnField.PLAN_HANDLE, handle);
  }

  @Override
  public void enqueue(long stream, long[] addresses) {
    int tensors = addresses.length - 1;
    try (Descriptors scratch = new Descriptors()) {
      long pack =
          scratch
              .create(Descriptors.Kind.VARIANT_PACK)
              .set(CudnnField.PACK_POINTERS, Arrays.copyOf(addresses, tensors))
              .set(CudnnField.PACK_IDS, LongStream.rangeClosed(1, tensors).toArray())
              .set(CudnnField.PACK_WORKSPACE, addresses[tensors])
              .finish();
      Cudnn.get().execute(plan, pack, stream);
    }
  }

  @Override
  public void close() {
    descriptors.close();
  }
}
