"""Scripts that rebuild the bundled models. Run them from the checkout with `python -m`."""
