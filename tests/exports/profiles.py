"""Where each export runs and where it fails, as found by running ONNX Runtime on it."""

from typing import NamedTuple


class Profile(NamedTuple):
    low: str
    high: str
    fault: str = ""  # why the model fails somewhere in it


def images(low, high, fault=""):
    return Profile(f"x:1x3x{low}x{low}", f"x:64x3x{high}x{high}", fault)


def text(longest, fault=""):
    ends = ("1x1", f"64x{longest}")
    return Profile(*(f"input_ids:{end},attention_mask:{end}" for end in ends), fault)


def speech(longest, fault=""):
    low, high, _ = text(longest)
    return Profile(f"features:1x8x200,{low}", f"features:64x8x200,{high}", fault)


TABLE = "the sequence is longer than the position table"
PATCH = "the image is smaller than a patch"
# A strided convolution rounds up, so the seven sizes below a multiple of 32 work too.
STRIDE = "an upsampled map differs from the one that it joins"

_BY_BOTH = {
    "resnet": [images(1, 2048)],
    "unet": [images(16, 2048)],
    "unpadded_unet": [images(512, 512), images(32, 1024, "a size is no multiple of 16")],
    "yolo": [images(633, 640), images(320, 1280, STRIDE)],
    "vit": [images(16, 1024), images(8, 1024, PATCH)],
    "swin": [images(224, 227), images(224, 1024, "the export assumes an even number of patches")],
    "torchvision_swin": [images(4, 1024), images(2, 1024, PATCH)],
    "bert": [text(512), text(1024, TABLE)],
    "gpt2": [text(1024), text(2048, TABLE)],
    "llama": [text(4096)],
    "whisper": [speech(448), speech(512, TABLE)],
    "detr": [images(1, 1333)],
    "deformable_detr": [images(64, 1333)],
    "rt_detr": [
        images(633, 640),
        images(320, 1280, STRIDE),
        images(96, 96, "TopK takes 300 of 189 anchors"),
    ],
}

PROFILES = {
    (architecture, exporter): profiles
    for architecture, profiles in _BY_BOTH.items()
    for exporter in ("script", "dynamo")
}
PROFILES["deformable_detr", "dynamo"] = [
    Profile("x:1x3x224x256", "x:64x3x224x256"),
    images(64, 1333, "the export fixes the number of reference points"),
]
