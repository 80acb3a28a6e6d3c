"""Training into a model directory: checkpoints, signals, resuming, merging and groups."""
