"""Plain data that specifies the source of each output frame and audio sample."""
