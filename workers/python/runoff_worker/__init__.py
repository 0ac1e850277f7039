"""The Python side of runoff: contestants without a C interface, and the export to ONNX."""
