"""The same head and recipe around mmpose's own DSTFormer."""

_base_ = ["d3dp_mixste_h36m.py"]

model = dict(
    backbone=dict(_delete_=True, type="DSTFormer", in_channels=13, feat_size=256, depth=5, seq_len=243),
    head=dict(in_channels=256),
)
