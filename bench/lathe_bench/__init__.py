"""The benchmark suite. Only `networks`, `peers` and the two worker programs import PyTorch."""
