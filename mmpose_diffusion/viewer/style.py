"""How people are drawn."""

from ..geometry.skeletons import H36M, H36M_PARENTS

COLOURS = ("#1f77b4", "#d62728", "#2ca02c", "#9467bd", "#ff7f0e", "#17becf", "#e377c2", "#8c564b")
BONES = [(parent, joint) for joint, parent in enumerate(H36M_PARENTS) if joint]
LEFT = [joint.startswith("left") for joint in H36M.joints]
"""The left side is drawn lighter, so that a mirror image shows."""
