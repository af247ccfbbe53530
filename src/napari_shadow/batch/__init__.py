"""Work on many files: folders of photos, and data sets."""
