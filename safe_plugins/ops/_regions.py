"""What the operators on boxes share."""

from safe_plugins._registry.torch_ops import JoinAxis

BOXES, INDICES = ("rois", "batch_indices"), ("batch_indices",)

UNALIGNED, INCLUSIVE_END, ALIGNED = 0, 1, 2  # values of roi_end_mode

# Under vmap, examples that share neither are not joined: a stray batch index would then read
# another example's map, and raise no fault.
SHARED_BOXES = JoinAxis({"x": 1}, outputs=(1,))
SHARED_MAPS = JoinAxis({"rois": 0, "batch_indices": 0}, outputs=(0,))
