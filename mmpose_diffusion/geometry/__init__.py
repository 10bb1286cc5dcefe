"""Skeletons, cameras, root solving, alignment and resampling."""
