"""Audio analysis: voice activity, pauses, onsets, beats, and alignment of takes."""
