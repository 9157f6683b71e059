"""The trainer that every model shares: its loop, checkpoints, GAN losses and ONNX export."""
