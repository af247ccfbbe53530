"""Lu and Drew's illuminant discontinuities, stage by stage."""
