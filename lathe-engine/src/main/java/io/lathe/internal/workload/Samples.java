package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.Sha256;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Real calls to a model, for calibrating it and for judging the result. */
public record Samples(List<Map<String, Tensor>> calls) {
  public static final Samples NONE = new Samples(List.of());
  private static final int HOLD_OUT_EVERY = 4;

  /** Two sets of calls with none in common. */
  public record Split(List<Map<String, Tensor>> calibration, List<Map<String, Tensor>> heldOut) {}

  public Samples {
    calls = List.copyOf(calls);
  }

  /** Refuses a call that does not fit the model, naming it by its purpose and its number. */
  public void check(Signature signature, String purpose) {
    for (int i = 0; i < calls.size(); i++) {
      try {
        signature.check(calls.get(i));
      } catch (BadInputException e) {
        throw new BadInputException(
            "in %s sample %s, %s".formatted(purpose, i + 1, e.getMessage()), e);
      }
    }
  }

  /** Holds out every fourth distinct call, starting with the second, and all of {@code others}. */
  public Split split(Samples others) {
    List<Map<String, Tensor>> rest = without(others);
    List<Map<String, Tensor>> calibration = new ArrayList<>();
    List<Map<String, Tensor>> heldOut = new ArrayList<>(others.byDigest().values());
    for (int i = 0; i < rest.size(); i++) {
      (i % HOLD_OUT_EVERY == 1 ? heldOut : calibration).add(rest.get(i));
    }
    return new Split(calibration, heldOut);
  }

  /** Returns the distinct calls that are not among {@code others}. */
  public List<Map<String, Tensor>> without(Samples others) {
    Map<String, Map<String, Tensor>> own = byDigest();
    own.keySet().removeAll(others.byDigest().keySet());
    return List.copyOf(own.values());
  }

  private Map<String, Map<String, Tensor>> byDigest() {
    Map<String, Map<String, Tensor>> distinct = new LinkedHashMap<>();
    calls.forEach(call -> distinct.putIfAbsent(digest(call), call));
    return distinct;
  }

  private static String digest(Map<String, Tensor> call) {
    MessageDigest sha = Sha256.start();
    try (OutputStream out = new DigestOutputStream(OutputStream.nullOutputStream(), sha)) {
      for (Map.Entry<String, Tensor> input : new TreeMap<>(call).entrySet()) {
        Tensor tensor = input.getValue();
        List<String> texts = new ArrayList<>(List.of(input.getKey(), tensor.toString()));
        texts.addAll(tensor.dataType() == DataType.STRING ? tensor.strings() : List.of());
        for (String text : texts) {
          out.write((text.length() + ":" + text).getBytes(StandardCharsets.UTF_8));
        }
        Segments.write(tensor.data(), out);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return HexFormat.of().formatHex(sha.digest());
  }

  /** Stands for the contents, since the plan cache's key holds the settings as text. */
  @Override
  public String toString() {
    MessageDigest sha = Sha256.start();
    calls.forEach(call -> sha.update(digest(call).getBytes(StandardCharsets.UTF_8)));
    return calls.size() + " calls " + HexFormat.of().formatHex(sha.digest());
  }
}
