"""Motion capture seen through simulated cameras and detectors."""

_base_ = ["runtime.py"]

corpus = dict(type="MocapVideoDataset", data_root="data/cmu", files=["corpus_12fps.npz", "corpus_60fps.npz"])
train_dataloader = dict(dataset=dict(split="train", extreme=0.35, noise=0.04, **corpus))
val_dataloader = dict(dataset=dict(split="val", every=4, **corpus))
test_dataloader = dict(dataset=dict(split="test", **corpus))

train_cfg = dict(by_epoch=True, max_epochs=1)
optim_wrapper = dict(optimizer=dict(type="Soap", lr=4e-3, weight_decay=0.01), clip_grad=dict(max_norm=1))
