"""Training sets, and simulated bodies, cameras and detectors."""
