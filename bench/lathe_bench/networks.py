"""The suite's networks, with seeded weights that give outputs of order 1."""

from typing import Any

import torch
from torch import Tensor, nn

from lathe_bench import handwritten, inputs

OUTPUT = "output"


def _bert(width: int, layers: int) -> tuple[str, dict[str, Any]]:
    sizes = {"hidden_size": width, "num_hidden_layers": layers, "intermediate_size": 4 * width}
    return "bert", {**sizes, "num_attention_heads": 12, "vocab_size": inputs.VOCABULARY}


# Each network's family in transformers, and its published settings where they are not the defaults.
ENCODERS = {"minilm_l6": _bert(384, 6), "bert_base": _bert(768, 12)}
_TEXT = ENCODERS | {
    "roberta_base": (
        "roberta",
        {"vocab_size": 50265, "max_position_embeddings": 514, "type_vocab_size": 1},
    ),
    "deberta_v3_base": (
        "deberta-v2",
        {
            "hidden_size": 768,
            "num_hidden_layers": 12,
            "num_attention_heads": 12,
            "intermediate_size": 3072,
            "relative_attention": True,
            "position_buckets": 256,
            "norm_rel_ebd": "layer_norm",
            "share_att_key": True,
            "pos_att_type": ["p2c", "c2p"],
            "position_biased_input": False,
        },
    ),
    "modernbert_12": ("modernbert", {"num_hidden_layers": 12}),
    "qwen3_8": (
        "qwen3",
        {
            "hidden_size": 1024,
            "num_hidden_layers": 8,
            "num_attention_heads": 16,
            "num_key_value_heads": 8,
            "intermediate_size": 3072,
            "use_cache": False,
        },
    ),
}


class Encoder(nn.Module):
    """A model of Hugging Face's without a head, returning its last hidden state."""

    def __init__(self, family: str, settings: dict[str, Any]) -> None:
        super().__init__()
        import transformers  # Takes seconds, which the CNNs need not pay.

        config = transformers.AutoConfig.for_model(family, **settings)
        options = {"add_pooling_layer": False} if family in ("bert", "roberta") else {}
        self.bert = transformers.AutoModel.from_config(config, **options)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        hidden: Tensor = self.bert(input_ids=input_ids, attention_mask=attention_mask)[0]
        return hidden


def build(name: str) -> nn.Module:
    """Returns the same network in every process, on the CPU and in evaluation mode."""
    torch.manual_seed(0)
    if name in _TEXT:
        return Encoder(*_TEXT[name]).eval()
    if name == "image_decoder":
        return _enliven(handwritten.ImageDecoder((512, 512, 256, 128))).eval()
    import torchvision

    network: nn.Module = torchvision.models.get_model(name, weights=None)
    if name in ("convnext_tiny", "vit_b_16", "swin_t"):
        _enliven(network)
    if start_calibration(network.eval()):
        with torch.no_grad():
            network(torch.from_numpy(inputs.images(8, seed=0)))
    return network.eval()


@torch.no_grad()
def _enliven(network: nn.Module) -> nn.Module:
    """ViT's head starts at zero and ConvNeXt's layer scales at 1e-6, which hides all layers.

    Their biases and norms start as identities, which an optimizer could drop.
    """
    for name, parameter in network.named_parameters():
        if name.endswith("bias"):
            parameter.normal_(0, 0.02)
        elif name.endswith("layer_scale") or parameter.dim() == 1:
            parameter.uniform_(0.5, 1)
        elif not parameter.any():
            parameter.normal_(0, parameter.shape[-1] ** -0.5)
    return network


@torch.no_grad()
def start_calibration(network: nn.Module) -> bool:
    """Lets the next call set the BatchNorm statistics, and returns whether there are any.

    With the initial ones, outputs shrink to as little as 1e-14.
    """
    kinds = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
    norms = [layer for layer in network.modules() if isinstance(layer, kinds)]
    for norm in norms:
        norm.weight.uniform_(0.5, 1)
        norm.bias.uniform_(0.25, 1)
        norm.momentum = None
        norm.train()
    return bool(norms)
