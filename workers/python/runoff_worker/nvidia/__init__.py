"""TensorRT, and the CUDA driver beneath it."""
