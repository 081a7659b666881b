package io.lathe.internal.ort;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.guard.Bfloat16;
import io.lathe.internal.guard.Loops;
import io.lathe.internal.memory.HeldInputs;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.util.Scratch;
import io.lathe.internal.util.TimeLimit;
import io.lathe.internal.util.Unreachable;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.ref.Cleaner;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/**
 * One ONNX Runtime session. Calls may overlap each other, but not {@link #close}. One that is
 * dropped unclosed is freed, with its threads.
 */
final class Session implements AutoCloseable {
  private static final Pattern NEWEST_OPSET =
      Pattern.compile(
          "(?s)Opset (\\d+) is under development.* for domain (\\S+) is till opset (\\d+)");
  private static final Pattern NEWEST_IR = Pattern.compile("max supported IR version: (\\d+)");

  /** A larger model goes through a file, which keeps its weights off the heap. */
  private static final long MAX_BYTES_ON_HEAP = 16L << 20;

  private final OrtSession session;
  private final long handle;
  private final OrtCall.Ports ports;
  private final Cleaner.Cleanable release;

  /** What an error calls a call, if calls keep to a time limit where there is one. */
  private final Optional<String> stoppable;

  /** The owner, and calls on other threads: one that is given up may outlast the closing. */
  private final AtomicInteger holders = new AtomicInteger(1);

  private interface Call<T> {
    T make(OrtValues values, Map<String, Tensor> inputs) throws OrtException;
  }

  private Session(OrtSession session, Model model, Setup settings) {
    this.session = session;
    this.handle = Ort.handle(session);
    this.ports = OrtCall.Ports.of(model.onnx().graph());
    this.stoppable =
        settings instanceof Stoppable always
            ? Optional.of(always.what())
            : Optional.of("a call of the model").filter(_ -> Loops.anyIn(model.onnx()));
    this.release = Unreachable.then(this, () -> free(session, settings));
  }

  /** Loads a model, from the file that it was read from where there is one. */
  static Session open(Model model, Setup settings) {
    return open(model, settings, Optional.empty());
  }

  /** Loads a model, and records its calls in a file whose name starts with {@code profile}. */
  static Session open(Model given, Setup settings, Optional<Path> profile) {
    Ort.load();
    Model model = settings.guarded(Bfloat16.widened(given));
    OrtEnvironment environment = Ort.environment();
    try (var options = new OrtSession.SessionOptions()) {
      settings.applyTo(options);
      if (settings.optimizes()) {
        KnownFault.avoid(given.onnx(), options);
      }
      if (profile.isPresent()) {
        options.enableProfiling(profile.get().toString());
      }
      OnnxModel onnx = model.onnx();
      Optional<String> file = model.source().map(Path::toString).filter(Session::survivesJni);
      try {
        return new Session(
            file.isPresent() ? environment.createSession(file.get(), options) : load(onnx, options),
            model,
            settings);
      } catch (OrtException e) {
        if (file.isPresent() && model.source().isEmpty()) {
          // The file went just now, as a replaced bundle's do.
          return open(given, settings, profile);
        }
        Matcher newest = NEWEST_IR.matcher(String.valueOf(e.getMessage()));
        if (!newest.find()) {
          throw e;
        }
        // Exporters stamp their own IR version. A feature that really is newer is refused again.
        long version = Long.parseLong(newest.group(1));
        return new Session(
            load(new OnnxModel(version, onnx.opsets(), onnx.graph(), onnx.rest()), options),
            model,
            settings);
      }
    } catch (OrtException e) {
      throw refusal(e);
    }
  }

  /** ONNX Runtime's own words on an opset that it lacks are long, and name no remedy. */
  private static LatheException refusal(OrtException cause) {
    Matcher newest = NEWEST_OPSET.matcher(String.valueOf(cause.getMessage()));
    if (!newest.find()) {
      return Ort.failure("ONNX Runtime refuses the model", cause);
    }
    return new BadInputException(
        ("the model uses opset %s of %s, and ONNX Runtime %s has opsets up to %4$s: export it again with opset %4$s or older,"
                + " or convert it with onnx.version_converter")
            .formatted(
                newest.group(1), newest.group(2), Ort.environment().getVersion(), newest.group(3)),
        cause);
  }

  /** JNI's variant of UTF-8 garbles characters beyond 16 bits. */
  private static boolean survivesJni(String text) {
    return text.codePoints().allMatch(Character::isBmpCodePoint);
  }

  private static OrtSession load(OnnxModel model, OrtSession.SessionOptions options)
      throws OrtException {
    long weights = model.graph().weightBytes();
    if (weights <= MAX_BYTES_ON_HEAP && OnnxWriter.fitsInOneFile(model)) {
      return Ort.environment().createSession(OnnxWriter.toBytes(model), options);
    }
    try (Scratch scratch = Scratch.create()) {
      Path file = scratch.folder().resolve("model.onnx");
      OnnxWriter.write(model, file);
      return Ort.environment().createSession(file.toString(), options);
    }
  }

  /** Returns copies of all outputs, in the model's order, which the garbage collector frees. */
  Map<String, Tensor> run(Map<String, Tensor> inputs) {
    return call(inputs, (values, held) -> new OrtCall(values).copies(handle, ports, held));
  }

  /** Returns all outputs as a plan does. */
  Tensors serve(Map<String, Tensor> inputs) {
    return call(inputs, (values, held) -> new OrtCall(values).serve(handle, ports, held));
  }

  <T> T inspect(Map<String, Tensor> inputs, Function<Tensor, T> reader) {
    return call(
        inputs,
        (values, held) -> {
          Map<String, Long> feeds = new OrtCall(values).feeds(ports, held);
          return reader.apply(values.view(values.run(handle, feeds, ports.outputs())[0]));
        });
  }

  /** Returns the nanoseconds of each call, made while {@code more} holds of their number so far. */
  long[] time(Map<String, Tensor> inputs, IntPredicate more) {
    return call(
        inputs,
        (values, held) -> {
          Map<String, Long> feeds = new OrtCall(values).feeds(ports, held);
          LongStream.Builder nanos = LongStream.builder();
          for (int calls = 0; more.test(calls); calls++) {
            try (OrtValues results = values.another()) {
              results.run(handle, feeds, ports.outputs(), nanos);
            }
          }
          return nanos.build().toArray();
        });
  }

  private <T> T call(Map<String, Tensor> inputs, Call<T> call) {
    if (stoppable.isEmpty() || TimeLimit.current().isEmpty()) {
      return callHere(inputs, 0, call);
    }
    Map<String, Tensor> shared = HeldInputs.forAnyThread(inputs);
    Terminator terminator = new Terminator();
    holders.incrementAndGet();
    return TimeLimit.call(
        stoppable.get(),
        () -> {
          try (terminator) {
            return callHere(shared, terminator.handle(), call);
          } finally {
            letGo();
          }
        },
        terminator::terminate);
  }

  private <T> T callHere(Map<String, Tensor> inputs, long runOptions, Call<T> call) {
    return HeldInputs.during(
        inputs,
        held -> {
          try (OrtValues values = new OrtValues(runOptions)) {
            return call.make(values, held);
          } catch (OrtException e) {
            throw Ort.failure("the model fails on these inputs", e);
          } finally {
            java.lang.ref.Reference.reachabilityFence(this);
          }
        });
  }

  long handle() {
    return handle;
  }

  /** Stops recording calls, and returns the record. */
  Path endProfiling() {
    try {
      return Path.of(session.endProfiling());
    } catch (OrtException e) {
      throw new LatheException("ONNX Runtime cannot write its profile: " + e.getMessage(), e);
    }
  }

  @Override
  public void close() {
    letGo();
  }

  private void letGo() {
    if (holders.decrementAndGet() == 0) {
      release.clean();
    }
  }

  /** The settings may hold native operators, which have to outlive the session. */
  private static void free(OrtSession session, Setup settings) {
    try {
      session.close();
    } catch (OrtException e) {
      throw new LatheException("ONNX Runtime cannot close a session: " + e.getMessage(), e);
    } finally {
      java.lang.ref.Reference.reachabilityFence(settings);
    }
  }
}
