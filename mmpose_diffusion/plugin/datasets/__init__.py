"""Registered data sets."""

from . import recorded, simulated

__all__ = ["recorded", "simulated"]
