"""Work on folders of photos."""
