"""D3DP at a size that trains on one CPU core in minutes, on motion capture."""

_base_ = ["_base_/cmu_videos.py"]

frames = 27
model = dict(
    type="DiffusionPoseEstimator",
    backbone=dict(type="MixSTE", frames=frames, width=64, depth=3, heads=4, drop_path=0.0),
    head=dict(
        type="DiffusionHead",
        fps=30,
        windows=dict(length=frames),
        normaliser=dict(type="ScaleNormaliser", limit=1.1),
        loss="mpjpe",
        sampler=dict(hypotheses=5, steps=1, flip=True),
    ),
    post_processors={"P-Agg": dict(type="MeanPose"), "J-Agg": dict(type="JPMA")},
)
train_dataloader = dict(batch_size=12, dataset=dict(window=frames, stride=4 * frames, views=2))
test_dataloader = dict(dataset=dict(seq_len=frames))
param_scheduler = dict(type="LinearLR", start_factor=1, end_factor=0.01, begin=0, end=1, convert_to_iter_based=True)
