package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;

/** NVIDIA's tracing library, which tells when each kernel and copy of this process really ran. */
public final class Cupti {
  private static final long BUFFER_BYTES = 1 << 20;
  private static final int FLUSH_FORCED = 1;
  private static final List<Integer> KINDS =
      List.of(CuptiActivity.CONCURRENT_KERNEL, CuptiActivity.MEMCPY, CuptiActivity.MEMSET);
  private static final Once<Cupti> INSTANCE = new Once<>(Cupti::load);

  private final NativeLibrary library;
  private final MemorySegment onRequest;
  private final MemorySegment onCompletion;

  /** CUPTI may hand a buffer back on a thread of its own. */
  private final Queue<Filled> filled = new ConcurrentLinkedQueue<>();

  private final Queue<Long> spare = new ConcurrentLinkedQueue<>();

  private record Filled(long address, long bytes) {}

  /** What the GPU did between two moments on CUPTI's clock, in the order in which it began. */
  public record Window(long start, long end, List<CuptiActivity> activities) {}

  Cupti(NativeLibrary library) {
    this.library = library;
    this.onRequest = callback("request", JAVA_LONG, JAVA_LONG, JAVA_LONG);
    this.onCompletion = callback("complete", JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG);
  }

  /**
   * Returns the library.
   *
   * @throws UnavailableException naming it and the remedy
   */
  public static Cupti get() {
    return INSTANCE.get();
  }

  private static Cupti load() {
    List<Integer> versions = Gpu.get().cudaVersions();
    String wheel = versions.contains(13) ? "'nvidia-cuda-cupti==13.*'" : "nvidia-cuda-cupti-cu12";
    List<String> files =
        new ArrayList<>(versions.stream().map(major -> "libcupti.so." + major).toList());
    // A toolkit may keep it apart from its other libraries.
    Path extras =
        Path.of(System.getenv().getOrDefault("CUDA_HOME", "/usr/local/cuda"), "extras/CUPTI/lib64");
    return new Cupti(
        files.stream()
            .flatMap(file -> Discovery.onLoaderPath(extras.resolve(file).toString()).stream())
            .findFirst()
            .orElseGet(() -> Discovery.system().load("CUPTI", files, "Run: pip install " + wheel)));
  }

  /**
   * Does work with tracing on. The work is given a function that watches a piece of it, which must
   * wait for the GPU before it returns.
   *
   * @throws UnavailableException if CUPTI refuses, as it does under another profiler
   */
  public synchronized <T> T tracing(Function<Function<Runnable, Window>, T> work) {
    call("cuptiActivityRegisterCallbacks", onRequest, onCompletion);
    try {
      KINDS.forEach(kind -> call("cuptiActivityEnable", kind));
      return work.apply(this::watch);
    } finally {
      KINDS.forEach(kind -> library.call("cuptiActivityDisable", kind));
      library.call("cuptiActivityFlushAll", FLUSH_FORCED);
      var _ = drain();
    }
  }

  private Window watch(Runnable work) {
    call("cuptiActivityFlushAll", FLUSH_FORCED);
    var _ = drain();
    long start = now();
    work.run();
    long end = now();
    call("cuptiActivityFlushAll", FLUSH_FORCED);
    return new Window(start, end, drain());
  }

  private long now() {
    return library.result("cuptiGetTimestamp", status -> check("cuptiGetTimestamp", status));
  }

  private List<CuptiActivity> drain() {
    List<CuptiActivity> activities = new ArrayList<>();
    try (Arena arena = Arena.ofConfined()) {
      for (Filled buffer = filled.poll(); buffer != null; buffer = filled.poll()) {
        MemorySegment next = arena.allocate(JAVA_LONG);
        while (buffer.bytes > 0
            && library.status("cuptiActivityGetNextRecord", buffer.address, buffer.bytes, next)
                == 0) {
          CuptiActivity.at(next.get(JAVA_LONG, 0)).ifPresent(activities::add);
        }
        spare.add(buffer.address);
      }
    }
    activities.sort(
        Comparator.comparingLong(CuptiActivity::start).thenComparingLong(CuptiActivity::end));
    return activities;
  }

  /** An exception in a callback would end the JVM. Without a buffer, CUPTI drops its records. */
  @SuppressWarnings("UnusedMethod")
  private void request(long buffer, long size, long maxRecords) {
    long address = 0;
    try {
      Long used = spare.poll();
      address = used != null ? used : Arena.global().allocate(BUFFER_BYTES, Long.BYTES).address();
      NativeLibrary.view(address, BUFFER_BYTES).fill((byte) 0);
    } catch (OutOfMemoryError _) {
      // The records that are then missing show as a call that does not match its plan.
    }
    NativeLibrary.view(buffer, Long.BYTES).set(JAVA_LONG, 0, address);
    NativeLibrary.view(size, Long.BYTES).set(JAVA_LONG, 0, address == 0 ? 0 : BUFFER_BYTES);
    NativeLibrary.view(maxRecords, Long.BYTES).set(JAVA_LONG, 0, 0);
  }

  @SuppressWarnings({"UnusedMethod", "UnusedVariable"})
  private void complete(long context, int stream, long buffer, long size, long validBytes) {
    if (buffer != 0) {
      filled.add(new Filled(buffer, validBytes));
    }
  }

  private MemorySegment callback(String method, MemoryLayout... parameters) {
    FunctionDescriptor type = FunctionDescriptor.ofVoid(parameters);
    try {
      MethodHandle target = MethodHandles.lookup().bind(this, method, type.toMethodType());
      return Linker.nativeLinker().upcallStub(target, type, Arena.global());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(method, e);
    }
  }

  private void call(String function, Object... arguments) {
    check(function, library.status(function, arguments));
  }

  private void check(String function, int status) {
    if (status != 0) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment text = arena.allocate(JAVA_LONG);
        library.call("cuptiGetResultString", status, text);
        throw new UnavailableException(
            "%s failed with error %s: %s."
                .formatted(function, status, NativeLibrary.string(text.get(JAVA_LONG, 0))));
      }
    }
  }
}
