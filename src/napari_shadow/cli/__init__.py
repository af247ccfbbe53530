"""The `napari-shadow` command."""
