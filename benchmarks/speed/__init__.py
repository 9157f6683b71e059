"""Benchmarks of run time and memory, for commands and web pages."""
