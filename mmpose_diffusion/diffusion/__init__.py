"""Noise schedules and the sampler. Nothing here knows about poses."""
