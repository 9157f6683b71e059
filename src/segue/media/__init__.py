"""Decoding and encoding of video, audio and images. The only package that imports PyAV."""
