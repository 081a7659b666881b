package io.lathe.agent;

/**
 * A tool's answer, to be handed to the language model as it is.
 *
 * @param json an object that follows the tool's output schema, or else {@code {"error": CODE,
 *     "message": TEXT}}
 */
public record ToolResult(boolean isError, String json) {}
