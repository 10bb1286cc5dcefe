"""D3DP on Human3.6M, from true 2D keypoints."""

_base_ = ["d3dp_mixste_h36m.py"]

train_dataloader = dict(dataset=dict(keypoints="gt"))
val_dataloader = dict(dataset=dict(keypoints="gt"))
test_dataloader = dict(dataset=dict(keypoints="gt"))
