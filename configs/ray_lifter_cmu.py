"""The shipped lifter: CMU motion capture, with bodies, cameras and detectors simulated afresh for each batch."""

_base_ = ["_base_/runtime.py"]

fps = 15
model = dict(
    type="DiffusionPoseEstimator",
    backbone=dict(
        type="RayLifter", width=256, hidden=384, layout="nnannnannn", kernel=7, velocity_weight=0.7, horizon=64
    ),
    head=dict(
        type="DiffusionHead",
        fps=fps,
        windows=dict(length=384, stride=336, overlap="tapered", pad=False),
        normaliser=dict(type="ResidualNormaliser"),
        loss="mse",
        sampler=dict(hypotheses=20, steps=2, eta=0.0),
    ),
)

corpus = dict(data_root="data/cmu", files=["corpus_12fps.npz", "corpus_60fps.npz"], fps=fps)
epochs, batches = 16, 3000
train_dataloader = dict(
    batch_size=1,
    sampler=dict(type="FreshIndexSampler"),
    collate_fn=dict(type="whole_batch"),
    dataset=dict(
        type="SimulatedLiftingBatches",
        split="train",
        lengths=[32, 128, 1, 64, 16, 256, 48, 8, 96, 32, 176],
        frames=2048,
        batches=batches,
        **corpus,
    ),
)
val_dataloader = dict(dataset=dict(type="MocapVideoDataset", split="val", **corpus))
test_dataloader = dict(dataset=dict(type="MocapVideoDataset", split="test", seq_len=63, **corpus))

train_cfg = dict(by_epoch=True, max_epochs=epochs, val_interval=2)
optim_wrapper = dict(optimizer=dict(type="Soap", lr=2.5e-3, weight_decay=0.05), clip_grad=dict(max_norm=2))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=100),
    dict(type="LinearLR", start_factor=1, end_factor=0.005, by_epoch=False, begin=100, end=epochs * batches),
]
