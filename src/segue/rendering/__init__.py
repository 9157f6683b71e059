"""Rendering a plan to a video file."""
