"""A small single-frame lifter. Its output is what the refiner is measured on, so no refiner is trained against it."""

_base_ = ["_base_/cmu_videos.py"]

model = dict(
    type="DiffusionPoseEstimator",
    backbone=dict(type="MixSTE", frames=1, width=64, depth=3, heads=4, drop_path=0.0, conditioned_on_noise=False),
    head=dict(type="DiffusionHead", fps=30, windows=dict(length=1), prediction="direct", loss="mpjpe"),
)
train_dataloader = dict(batch_size=128, dataset=dict(window=1, fps=2, views=3, longest=3, extreme=0.1))
param_scheduler = dict(type="LinearLR", start_factor=1, end_factor=0.01, begin=0, end=1, convert_to_iter_based=True)
