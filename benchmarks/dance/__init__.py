"""Benchmarks of motion beats, music beats and sync. The results are in docs/figures-rhythm.md."""
