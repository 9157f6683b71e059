"""Training and ONNX export of the speech network and the mouth generator."""
