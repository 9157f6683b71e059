"""The pose-guided morph, a synthesizer for frames that are far apart in time."""
