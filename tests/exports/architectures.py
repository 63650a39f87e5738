"""Well-known architectures, small and with random weights, and their export to ONNX."""

import torch
import torchvision
import transformers as hf

from tests.exports.networks import UNet, Yolo

IMAGE = {"x": ("batch", 3, "height", "width")}
TEXT = {"input_ids": ("batch", "sequence"), "attention_mask": ("batch", "sequence")}
SPEECH = {"features": ("batch", 8, 200), **TEXT}
TRACED_AT = {"batch": 2, "height": 224, "width": 256, "sequence": 11}

ENCODER = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}
ENCODER_DECODER = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
}
BACKBONE = {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 1, 1]}
TOKENS = {"vocab_size": 100, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


class Positional(torch.nn.Module):
    """A transformers model that takes its inputs in order, and returns only its predictions."""

    def __init__(self, model, *names, **options):
        super().__init__()
        self.model, self.names, self.options = model, names, options

    def forward(self, *inputs):
        result = self.model(**dict(zip(self.names, inputs, strict=True)), **self.options)
        return tuple(result[name] for name in ("logits", "pred_boxes") if name in result)


def resnet():
    blocks = torchvision.models.resnet.Bottleneck
    return torchvision.models.ResNet(blocks, [1, 1, 1, 1], num_classes=10, width_per_group=4), IMAGE


def unet():
    return UNet(pads=True), IMAGE


def unpadded_unet():
    return UNet(pads=False), IMAGE


def yolo():
    return Yolo(), IMAGE


def vit():
    model = hf.ViTForImageClassification(hf.ViTConfig(**ENCODER))
    return Positional(model, "pixel_values", interpolate_pos_encoding=True), IMAGE


def swin():
    # The dynamo exporter fails on the default attention, at a view of its result.
    config = hf.SwinConfig(
        embed_dim=8, depths=[2, 2], num_heads=[2, 4], attn_implementation="eager"
    )
    return Positional(hf.SwinForImageClassification(config), "pixel_values"), IMAGE


def torchvision_swin():
    model = torchvision.models.SwinTransformer([4, 4], 8, [2, 2], [2, 4], [7, 7], num_classes=10)
    return model, IMAGE


def bert():
    config = hf.BertConfig(**ENCODER, **TOKENS, max_position_embeddings=512)
    return Positional(hf.BertForSequenceClassification(config), *TEXT), TEXT


def gpt2():
    config = hf.GPT2Config(n_embd=32, n_layer=2, n_head=4, n_positions=1024, **TOKENS)
    return Positional(hf.GPT2LMHeadModel(config), *TEXT, use_cache=False), TEXT


def llama():
    config = hf.LlamaConfig(**ENCODER, **TOKENS, num_key_value_heads=2)
    return Positional(hf.LlamaForCausalLM(config), *TEXT, use_cache=False), TEXT


def whisper():
    config = hf.WhisperConfig(
        **ENCODER_DECODER,
        **TOKENS,
        decoder_start_token_id=1,
        num_mel_bins=8,
        max_source_positions=100,
        max_target_positions=448,
    )
    model = hf.WhisperForConditionalGeneration(config)
    names = "input_features", "decoder_input_ids", "decoder_attention_mask"
    return Positional(model, *names, use_cache=False), SPEECH


def detr():
    backbone = hf.ResNetConfig(**BACKBONE, out_features=["stage4"])
    config = hf.DetrConfig(**ENCODER_DECODER, backbone_config=backbone, num_queries=10)
    return Positional(hf.DetrForObjectDetection(config), "pixel_values"), IMAGE


def rt_detr():
    config = hf.RTDetrConfig(
        **ENCODER_DECODER | {"encoder_layers": 1},
        backbone_config=hf.RTDetrResNetConfig(**BACKBONE, out_indices=[2, 3, 4]),
        encoder_in_channels=[16, 24, 32],
        encoder_hidden_dim=32,
        decoder_in_channels=[32, 32, 32],
        num_queries=300,
    )
    return Positional(hf.RTDetrForObjectDetection(config), "pixel_values"), IMAGE


def deformable_detr():
    backbone = hf.ResNetConfig(**BACKBONE, out_features=["stage2", "stage3", "stage4"])
    config = hf.DeformableDetrConfig(**ENCODER_DECODER, backbone_config=backbone, num_queries=10)
    return Positional(hf.DeformableDetrForObjectDetection(config), "pixel_values"), IMAGE


def export(architecture, exporter, path):
    """`architecture` names a function above, and `exporter` is "script" or "dynamo"."""
    torch.manual_seed(0)
    model, inputs = globals()[architecture]()
    examples = tuple(_example(name, axes) for name, axes in inputs.items())
    named = [
        {axis: size for axis, size in enumerate(axes) if isinstance(size, str)}
        for axes in inputs.values()
    ]
    if exporter == "dynamo":
        shapes = (tuple(named),) if isinstance(model, Positional) else named
        options = {"dynamo": True, "dynamic_shapes": shapes, "external_data": False}
    else:
        axes = dict(zip(inputs, named, strict=True))
        options = {"dynamo": False, "dynamic_axes": axes, "opset_version": 18}
    torch.onnx.export(model.eval(), examples, path, input_names=[*inputs], verbose=False, **options)


def _example(name, axes):
    shape = [TRACED_AT.get(size, size) for size in axes]
    return torch.ones(shape, dtype=torch.int64) if name in TEXT else torch.randn(shape)
