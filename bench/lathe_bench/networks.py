"""The suite's networks, with seeded weights that give outputs of order 1."""

import torch
from torch import Tensor, nn

from lathe_bench import inputs

OUTPUT = "output"

# Width and layers. Both have 12 heads and an MLP four times as wide.
ENCODERS = {"minilm_l6": (384, 6), "bert_base": (768, 12)}


class Encoder(nn.Module):
    """Hugging Face's BertModel, returning its last hidden state."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        import transformers  # Takes seconds, which the CNNs need not pay.

        sizes = {
            "vocab_size": inputs.VOCABULARY,
            "hidden_size": width,
            "num_hidden_layers": layers,
            "num_attention_heads": 12,
            "intermediate_size": 4 * width,
        }
        config = transformers.BertConfig.from_dict(sizes)
        self.bert = transformers.AutoModel.from_config(config, add_pooling_layer=False)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        hidden: Tensor = self.bert(input_ids=input_ids, attention_mask=attention_mask)[0]
        return hidden


def build(name: str) -> nn.Module:
    """Returns the same network in every process, on the CPU and in evaluation mode."""
    torch.manual_seed(0)
    if name in ENCODERS:
        return Encoder(*ENCODERS[name]).eval()
    import torchvision

    network: nn.Module = torchvision.models.get_model(name, weights=None)
    if name in ("convnext_tiny", "vit_b_16"):
        _enliven(network)
    if start_calibration(network.eval()):
        with torch.no_grad():
            network(torch.from_numpy(inputs.images(8, seed=0)))
    return network.eval()


@torch.no_grad()
def _enliven(network: nn.Module) -> None:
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
