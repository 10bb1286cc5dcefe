"""A small single-frame lifter, whose errors the shipped refiner learns from."""

_base_ = ["ray_lifter_cmu.py"]

model = dict(
    backbone=dict(width=128, hidden=128, layout="nnn", kernel=1, denoiser_width=8, flip=False),
    head=dict(windows=dict(length=1, stride=1), prediction="direct", sampler=dict(hypotheses=1, steps=1)),
)
train_dataloader = dict(dataset=dict(lengths=[1], batches=2000))
train_cfg = dict(max_epochs=1)
optim_wrapper = dict(optimizer=dict(lr=5e-3))
param_scheduler = [dict(type="LinearLR", start_factor=1, end_factor=0.01, by_epoch=False, end=2000)]
