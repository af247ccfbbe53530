"""Scoring methods and showing them side by side."""
