package io.lathe.internal.util;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** A quick look into a JSON file. It streams, which starts much sooner than {@link Json} does. */
public final class JsonStrings {
  private static final int MAX_BYTES = 4 << 20;
  private static final JsonFactory JSON = new JsonFactory();

  private JsonStrings() {}

  /**
   * Returns a file's strings by their JSON pointers, up to any damage, and none if it is missing.
   */
  public static Map<String, String> read(Path file) throws IOException {
    Map<String, String> strings = new HashMap<>();
    if (Files.isRegularFile(file)) {
      try (InputStream in = Files.newInputStream(file);
          JsonParser json = JSON.createParser(in.readNBytes(MAX_BYTES))) {
        while (json.nextToken() != null) {
          if (json.hasToken(JsonToken.VALUE_STRING)) {
            strings.put(json.getParsingContext().pathAsPointer().toString(), json.getText());
          }
        }
      } catch (JacksonException | CharConversionException _) {
        // Whoever reads the whole file reports it.
      }
    }
    return strings;
  }
}
