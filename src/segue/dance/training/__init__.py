"""Training M2BNet: datasets, rule-based labels, augmentation, the network and its export."""
