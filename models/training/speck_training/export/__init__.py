"""ONNX graphs and the manifest."""
