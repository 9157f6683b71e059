"""Frame synthesis: the `FrameSynthesizer` protocol and its implementations."""
