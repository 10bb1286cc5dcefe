"""From keypoints to motion: lifter, refiner, windows, aggregation, tracking and weights files."""
