"""Speech-driven portrait animation (Kumar et al., multimodal adaptive normalization)."""
