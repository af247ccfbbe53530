"""Shade and sunlit values, for each plot and each frame."""
