"""One module per detector, and refinement to full size."""
