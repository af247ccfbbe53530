"""One path for every picture: source, statistics, analysis, result."""
