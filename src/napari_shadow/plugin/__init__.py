"""The napari widgets and sample data."""
