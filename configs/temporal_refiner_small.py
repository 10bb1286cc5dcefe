"""The thesis's refiner at a size that trains on one CPU core in minutes. It is tested on a part of `val`."""

_base_ = ["temporal_refiner_16.py"]

model = dict(
    backbone=dict(width=64, depth=2, heads=2, hidden=128, dropout=0.0),
    head=dict(fps=30, windows=dict(stride=8)),
)
train_dataloader = dict(batch_size=16, dataset=dict(stride=32))
val_dataloader = dict(dataset=dict(every=40))
test_dataloader = dict(dataset=dict(split="val", every=15))

train_cfg = dict(max_epochs=4, val_interval=1)
optim_wrapper = dict(optimizer=dict(type="Soap", lr=5e-3), clip_grad=dict(max_norm=1))
param_scheduler = dict(type="LinearLR", start_factor=1, end_factor=0.01, begin=0, end=4, convert_to_iter_based=True)
# A stride of 1 averages 16 samples for each frame. At a stride of 8, hypotheses take their place.
default_hooks = dict(sampler=dict(test=dict(hypotheses=24, steps=10)))
test_evaluator = dict(per_group=False)
