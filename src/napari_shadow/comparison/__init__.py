"""Scoring methods and showing them side by side."""

FIGURE_ROWS = 6  # how many of a data set's photos a figure shows, unless told otherwise
