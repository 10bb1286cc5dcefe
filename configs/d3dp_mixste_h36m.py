"""D3DP on Human3.6M, from CPN detections."""

_base_ = ["_base_/d3dp.py"]

h36m = dict(type="Human36mVideoDataset", data_root="data/h36m", keypoints="cpn_ft_h36m_dbb")
train_dataloader = dict(dataset=dict(subjects=["S1", "S5", "S6", "S7", "S8"], **h36m))
val_dataloader = dict(dataset=dict(subjects=["S8"], every=5, **h36m))
test_dataloader = dict(dataset=dict(subjects=["S9", "S11"], **h36m))
