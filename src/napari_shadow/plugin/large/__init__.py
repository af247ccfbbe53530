"""Pictures too large for one view: the window computes and shows only what is on screen."""
