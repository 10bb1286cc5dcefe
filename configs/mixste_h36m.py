"""The paper's baseline: MixSTE as a plain regressor."""

_base_ = ["d3dp_mixste_h36m.py"]

model = dict(
    backbone=dict(conditioned_on_noise=False),
    head=dict(prediction="direct", loss="mpjpe", normaliser=dict(limit=None)),
    post_processors={"_delete_": True, "P-Agg": dict(type="MeanPose")},
)
default_hooks = dict(sampler=dict(test=dict(hypotheses=1, steps=1)))
custom_hooks = []
