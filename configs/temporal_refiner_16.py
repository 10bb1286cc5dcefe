"""The refiner of Liu's thesis (2025), on 16-frame windows. Its data comes from `tools/test.py --save-predictions`."""

_base_ = ["_base_/runtime.py"]

frames = 16
model = dict(
    type="DiffusionPoseEstimator",
    backbone=dict(type="JointTimeTransformer", frames=frames, width=256, depth=6, heads=8, hidden=1024),
    head=dict(
        type="DiffusionHead",
        fps=50,
        windows=dict(length=frames, stride=1, overlap="tapered"),
        schedule=dict(kind="linear", length=1000, beta_range=(1e-4, 0.02)),
        # The scale gives poses about unit variance.
        normaliser=dict(type="ScaleNormaliser", scale=4.0, limit=1.5),
        prediction="noise",
        loss="mse",
        # For 1000-step DDPM, set the method to "ddpm".
        sampler=dict(method="ddim", steps=50, eta=0.0),
    ),
)

saved = dict(type="SavedPredictionDataset", data_root="data/predictions")
train_dataloader = dict(batch_size=512, dataset=dict(split="train", window=frames, stride=8, **saved))
val_dataloader = dict(dataset=dict(split="val", every=20, **saved))
test_dataloader = dict(dataset=dict(split="test", **saved))

train_cfg = dict(by_epoch=True, max_epochs=1000, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=4e-4))
default_hooks = dict(
    sampler=dict(val=dict(method="ddim", steps=10)),
    early_stopping=dict(
        type="ResumableEarlyStoppingHook", monitor="P-Agg/MPJPE", rule="less", patience=10, min_delta=0.05
    ),
)
test_evaluator = dict(per_group=True)
