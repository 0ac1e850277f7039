"""PyTorch: building a model from its source, exporting it, and running it as a contestant."""
