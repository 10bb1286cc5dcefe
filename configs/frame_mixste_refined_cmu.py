"""A lifter and a refiner in a chain. Give tools/test.py the lifter's checkpoint."""

_base_ = ["frame_mixste_cmu.py"]

# `weights` is a refiner's .safetensors file; None is the shipped one.
model = dict(type="RefinedLifter", refiner=dict(weights=None))
default_hooks = dict(checkpoint=dict(save_best="Refined/MPJPE"))
