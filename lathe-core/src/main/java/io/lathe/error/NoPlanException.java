package io.lathe.error;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** No candidate met the checks and the limits; the message gives each one's reason. */
public final class NoPlanException extends LatheException {
  private static final long serialVersionUID = 1L;

  private final @Nullable String reportJson;

  public NoPlanException(String message) {
    this(message, null);
  }

  public NoPlanException(String message, @Nullable String reportJson) {
    super(message);
    this.reportJson = reportJson;
  }

  /** Returns the evidence as the text of a {@code report.json}, if the optimizer threw this. */
  public Optional<String> reportJson() {
    return Optional.ofNullable(reportJson);
  }
}
