"""Superpixels, their merging into regions, and what is measured on them."""
