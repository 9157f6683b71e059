"""Inference with the shipped models. The only package that imports LiteRT or ONNX Runtime."""
