"""Shared infrastructure: errors, time parsing, paths, cache, limits, progress and concurrency."""
