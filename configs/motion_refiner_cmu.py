"""The shipped refiner. tools/make_refiner_data.sh saves the lifters' predictions that it learns from."""

_base_ = ["_base_/runtime.py"]

fps = 30
model = dict(
    type="DiffusionPoseEstimator",
    backbone=dict(
        type="MotionRefiner",
        width=160,
        hidden=224,
        layout="nnannan",
        prior=dict(width=256, hidden=384, layout="nnannnannn", kernel=7, horizon=64),
    ),
    head=dict(
        type="DiffusionHead",
        fps=fps,
        windows=dict(length=128, stride=64, overlap="tapered", pad=False),
        normaliser=dict(type="ResidualNormaliser"),
        loss="mse",
        sampler=dict(hypotheses=1, steps=1),
    ),
)
custom_hooks = [dict(type="PriorWeightsHook")]

data_root = "data/predictions"
epochs, batches = 6, 1000
train_dataloader = dict(
    batch_size=1,
    sampler=dict(type="FreshIndexSampler"),
    collate_fn=dict(type="whole_batch"),
    dataset=dict(
        type="SimulatedRefiningBatches",
        data_root=data_root,
        folders=["train", "train_fast", "train_weak", "train_mixste", "train_temporal"],
        fps=fps,
        lengths=[6, 32, 64, 64, 96, 96, 128, 128],
        frames=2560,
        batches=batches,
    ),
)
val_dataloader = dict(dataset=dict(type="SavedPredictionDataset", data_root=data_root, split="val"))
test_dataloader = val_dataloader

train_cfg = dict(by_epoch=True, max_epochs=epochs)
optim_wrapper = dict(optimizer=dict(type="Soap", lr=3e-3, weight_decay=0.05, max_side=320), clip_grad=dict(max_norm=2))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, by_epoch=False, end=100),
    dict(type="LinearLR", start_factor=1, end_factor=0.005, by_epoch=False, begin=100, end=epochs * batches),
]
