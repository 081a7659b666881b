package io.lathe.agent;

/**
 * What a language model is told of a tool.
 *
 * @param inputSchema the JSON Schema, of draft 2020-12, that arguments are held to
 * @param outputSchema that of a result which is no error
 * @param readOnly whether a call changes nothing
 */
public record ToolSchema(
    String name, String description, String inputSchema, String outputSchema, boolean readOnly) {}
