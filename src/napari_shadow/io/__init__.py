"""Photos, masks, data sets and models on disk."""
