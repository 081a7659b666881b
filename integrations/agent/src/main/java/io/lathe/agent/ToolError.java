package io.lathe.agent;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.Locale;

/** Ends a call with an error that the agent can act on. */
final class ToolError extends RuntimeException {
  enum Code {
    UNKNOWN_TOOL,
    INVALID_ARGUMENTS,
    BUSY,
    CANCELLED,
    NO_PLAN,
    NO_REPORT,
    FAILED
  }

  private final Code code;

  ToolError(Code code, String message) {
    super(message);
    this.code = code;
  }

  ToolResult toResult() {
    return new ToolResult(
        true,
        JsonNodeFactory.instance
            .objectNode()
            .put("error", code.name().toLowerCase(Locale.ROOT))
            .put("message", getMessage())
            .toString());
  }
}
