"""Speed and accuracy. Every figure in the docs comes from one of these scripts."""
