"""One file for each format that users bring or take away."""
