"""D3DP's model and training recipe (Shan et al., 2023)."""

_base_ = ["runtime.py"]

frames = 243
model = dict(
    type="DiffusionPoseEstimator",
    backbone=dict(type="MixSTE", frames=frames, width=512, depth=8, heads=8, drop_path=0.1),
    head=dict(
        type="DiffusionHead",
        fps=50,
        windows=dict(length=frames),
        schedule=dict(kind="cosine", length=1000),
        normaliser=dict(type="ScaleNormaliser", scale=1.0, limit=1.1),
        prediction="clean",
        loss="half_squared_mpjpe",
        sampler=dict(hypotheses=1, steps=1, eta=1.0, flip=True),
    ),
    # For the paper's J-Agg, which reads the true root, set the root to "true".
    post_processors={"P-Agg": dict(type="MeanPose"), "J-Agg": dict(type="JPMA", root="estimated")},
)

train_dataloader = dict(batch_size=4, dataset=dict(window=frames))
test_dataloader = dict(dataset=dict(seq_len=frames))
train_cfg = dict(by_epoch=True, max_epochs=400, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=6e-5, weight_decay=0.1))
param_scheduler = dict(type="ExponentialLR", gamma=0.993)
default_hooks = dict(
    # The paper trains on every training subject, so validation only shows progress and picks no checkpoint.
    checkpoint=dict(save_best=None),
    sampler=dict(test=dict(hypotheses=20, steps=10)),
)
custom_hooks = [dict(type="StepErrorHook")]
test_evaluator = dict(per_group=True)
