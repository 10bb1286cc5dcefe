"""The thesis's refiner on 32-frame windows."""

_base_ = ["temporal_refiner_16.py"]

model = dict(backbone=dict(frames=32), head=dict(windows=dict(length=32)))
train_dataloader = dict(dataset=dict(window=32))
