"""D3DP on MPI-INF-3DHP, from true 2D keypoints."""

_base_ = ["_base_/d3dp.py"]

model = dict(head=dict(fps=25, input_skeleton="mpi_inf_3dhp", output_skeleton="mpi_inf_3dhp"))
dataset = dict(type="MpiInf3dhpVideoDataset", data_root="data/mpi_inf_3dhp")
train_dataloader = dict(dataset=dict(subjects=[f"S{number}" for number in range(1, 9)], **dataset))
val_dataloader = dict(dataset=dict(subjects=["S8"], every=4, **dataset))
test_dataloader = dict(dataset=dict(subjects=[f"TS{number}" for number in range(1, 7)], **dataset))
