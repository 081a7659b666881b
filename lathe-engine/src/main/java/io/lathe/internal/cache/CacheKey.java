package io.lathe.internal.cache;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Version;
import io.lathe.internal.machine.HostFacts;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.report.Environment;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.Sha256;
import io.lathe.internal.worker.Lineup;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.RangedCalls;
import io.lathe.model.Model;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * All that a decision depends on. No part of it is a path or the name of a file.
 *
 * @param facts in words where they are short, and else as digests
 */
record CacheKey(SortedMap<String, String> facts) {
  private static final List<String> MACHINE =
      List.of("java", "os", "architecture", "cpu", "processors", "memory", "nvidia_driver");

  private interface Content {
    void writeTo(DataOutputStream out) throws IOException;
  }

  /** Takes {@code served}, which is {@code original} or that with its defaults frozen. */
  static CacheKey of(Model original, Model served, Mix workload, Pipeline pipeline, Lineup lineup) {
    // Loading the providers' libraries takes about as long as digesting the weights.
    CompletableFuture<Map<String, String>> providers =
        CompletableFuture.supplyAsync(
            () -> providers(pipeline),
            work -> Thread.ofPlatform().name("lathe-fingerprints").start(work));
    SortedMap<String, String> facts = new TreeMap<>();
    try {
      facts.put("model", digest(out -> OnnxWriter.stream(original.onnx(), out)));
      facts.put("workload", digest(out -> workload(workload, served, out)));
    } finally {
      // Native code that is still running when the JVM exits can crash it.
      facts.putAll(providers.join());
    }
    facts.put("format", Integer.toString(EntryFile.FORMAT));
    facts.put("inputs", served.signature().inputs().toString());
    // A record's text has every component, so a new setting counts without a change here.
    facts.put("policy", pipeline.settings().toString());
    facts.put("quantized parity", QuantizedTolerance.RULE);
    facts.put("options", digest(out -> options(lineup, out)));
    facts.put("workers", lineup.isolated() ? "timeout " + lineup.timeout() : "none");
    facts.put(
        "lathe",
        String.join(
            " ",
            Version.current(),
            Version.ofCode(Model.class),
            Version.ofCode(Rewriter.class),
            Version.ofCode(CacheKey.class)));
    Map<String, String> environment = Environment.current();
    MACHINE.forEach(name -> facts.put(name, environment.getOrDefault(name, "unknown")));
    facts.put("instruction sets", digest(out -> text(HostFacts.instructionSets().toString(), out)));
    return new CacheKey(facts);
  }

  private static Map<String, String> providers(Pipeline pipeline) {
    Map<String, String> facts = new TreeMap<>();
    for (Provider provider : pipeline.providers()) {
      if (pipeline.settings().device().map(provider.device()::equals).orElse(true)) {
        facts.put("provider " + provider.name(), describe(provider));
      }
    }
    return facts;
  }

  /** Returns 64 hexadecimal digits. */
  String id() {
    return digest(
        out -> {
          for (Map.Entry<String, String> fact : facts.entrySet()) {
            text(fact.getKey(), out);
            text(fact.getValue(), out);
          }
        });
  }

  private static void workload(Mix workload, Model model, DataOutputStream out) throws IOException {
    text(workload.name() + " " + workload.expectedCalls(), out);
    for (Case each : workload.resolve(SeededNoise.in(model), _ -> {})) {
      text(each.name(), out);
      text(each.weight() + " " + each.generated() + " " + each.sample().size(), out);
      List<Map.Entry<String, Tensor>> tensors =
          new ArrayList<>(new TreeMap<>(each.sample()).entrySet());
      tensors.addAll(each.expected().entrySet());
      if (each.ranged().isPresent()) {
        RangedCalls calls = each.ranged().get();
        text(calls.distribution().toString(), out);
        calls.real().ifPresent(real -> tensors.addAll(new TreeMap<>(real).entrySet()));
      }
      for (Map.Entry<String, Tensor> input : tensors) {
        Tensor tensor = input.getValue();
        text(input.getKey() + " " + tensor.type(), out);
        Segments.write(tensor.data(), out);
        if (tensor.dataType() == DataType.STRING) {
          for (String element : tensor.strings()) {
            text(element, out);
          }
        }
      }
    }
  }

  private static void options(Lineup lineup, DataOutputStream out) throws IOException {
    for (Map.Entry<String, Map<String, String>> own : lineup.options().entrySet()) {
      for (Map.Entry<String, String> option : own.getValue().entrySet()) {
        text(own.getKey(), out);
        text(option.getKey(), out);
        text(option.getValue(), out);
      }
    }
  }

  private static String describe(Provider provider) {
    try {
      provider.checkInstalled();
      return "%s %s %s %s%s %s"
          .formatted(
              provider.getClass().getName(),
              Version.ofCode(provider.getClass()),
              provider.device(),
              provider.precision(),
              provider.isBaseline() ? " baseline" : "",
              new TreeMap<>(provider.fingerprint()));
    } catch (UnavailableException e) {
      return "unavailable";
    } catch (RuntimeException | LinkageError e) {
      // One broken provider costs only its own row, here as in the race.
      return "failed with " + e.getClass().getName();
    }
  }

  /** The length goes first, so that no two lists of texts give the same bytes. */
  private static void text(String text, DataOutputStream out) throws IOException {
    byte[] bytes = text.getBytes(UTF_8);
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static String digest(Content content) {
    try {
      MessageDigest sha = Sha256.start();
      content.writeTo(
          new DataOutputStream(new DigestOutputStream(OutputStream.nullOutputStream(), sha)));
      return HexFormat.of().formatHex(sha.digest());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
