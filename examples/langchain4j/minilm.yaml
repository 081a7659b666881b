# The calls that BundleEmbeddingModel makes on the CPU: a query, and batches of up to 512 tokens.
name: embeddings
cases:
  - name: query
    weight: 50%
    shapes: {input_ids: 1x16, attention_mask: 1x16, token_type_ids: 1x16}
  - name: sentences
    weight: 50%
    shapes: {input_ids: 16x32, attention_mask: 16x32, token_type_ids: 16x32}
