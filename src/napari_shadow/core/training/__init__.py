"""Fitting models to labelled photos."""
