"""The shipped lifter, for mmpose's demos and inferencers. No data is read."""

custom_imports = dict(imports=["mmpose_diffusion.plugin"])
default_scope = "mmpose"
model = dict(type="SavedLifter", backbone=dict(weights=None))
visualizer = dict(type="Pose3dLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")], name="visualizer")
test_dataloader = dict(
    dataset=dict(type="MocapVideoDataset", pipeline=[dict(type="PackKeypointWindow")], seq_len=63, causal=True)
)
train_dataloader = test_dataloader
