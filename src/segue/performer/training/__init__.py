"""Learning a performer from takes. `pipeline.learn_performer` is the entry point."""
