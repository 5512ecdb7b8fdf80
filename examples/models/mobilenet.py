"""MobileNetV2 in plain PyTorch, with timm's ImageNet weights."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

REPOSITORY = "timm/mobilenetv2_100.ra_in1k"
# For each stage after the first: its blocks, and the stride of the first of them.
STAGES = [(2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1)]


class Residual(nn.Sequential):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


def load() -> nn.Module:
    """The model: f32[batch, 3, 224, 224] to logits f32[batch, 1000]. Batch norm is left unfolded."""
    weights = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))

    def filled(module: nn.Module, name: str) -> nn.Module:
        module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()})
        return module

    def convolution(name: str, norm: str, stride: int = 1) -> list[nn.Module]:
        outputs, inputs, size, _ = weights[f"{name}.weight"].shape
        groups = outputs if inputs == 1 else 1
        layer = nn.Conv2d(inputs * groups, outputs, size, stride, size // 2, groups=groups, bias=False)
        return [filled(layer, name), filled(nn.BatchNorm2d(outputs), norm)]

    layers = [*convolution("conv_stem", "bn1", 2), nn.ReLU6()]
    layers += [*convolution("blocks.0.0.conv_dw", "blocks.0.0.bn1"), nn.ReLU6()]
    layers += convolution("blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, (blocks, stride) in enumerate(STAGES, 1):
        for index in range(blocks):
            name = f"blocks.{stage}.{index}"
            block = [*convolution(f"{name}.conv_pw", f"{name}.bn1"), nn.ReLU6()]
            block += [*convolution(f"{name}.conv_dw", f"{name}.bn2", 1 if index else stride), nn.ReLU6()]
            block += convolution(f"{name}.conv_pwl", f"{name}.bn3")
            layers.append((Residual if index else nn.Sequential)(*block))
    layers += [*convolution("conv_head", "bn2"), nn.ReLU6(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*layers, filled(nn.Linear(1280, 1000), "classifier")).eval()
