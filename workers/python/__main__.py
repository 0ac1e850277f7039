"""Entry point of the Python worker."""
