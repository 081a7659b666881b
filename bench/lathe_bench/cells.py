"""The suite's cells, and choosing among them."""

from dataclasses import dataclass

SIDE = 224

CNNS = ("resnet50", "mobilenet_v2", "vgg16", "efficientnet_b0", "densenet121")
ENCODERS = ("minilm_l6", "bert_base")
# No work on Lathe's speed may aim at these: they show what carries over to other networks.
HOLDOUTS = ("resnet18", "mobilenet_v3_large", "regnet_y_800mf", "convnext_tiny", "vit_b_16")
# No part of the suite: it shows what tuning records carry over from ResNet-50.
OTHER_CNNS = ("resnet101",)
# Networks of other kinds, each with its batch size.
WIDE_BATCHES = {
    "vit_b_16": 32,
    "swin_t": 48,
    "roberta_base": 16,
    "deberta_v3_base": 16,
    "modernbert_12": 16,
    "qwen3_8": 8,
    "image_decoder": 1,
}
# The length of each network that takes text.
TOKENS = dict.fromkeys(ENCODERS, 128) | {
    "roberta_base": 512,
    "deberta_v3_base": 256,
    "modernbert_12": 512,
    "qwen3_8": 512,
}


@dataclass(frozen=True)
class Cell:
    model: str
    batch: int

    @property
    def name(self) -> str:
        return f"{self.model}:{self.batch}"

    @property
    def is_cnn(self) -> bool:
        """Whether it takes images, as ViT does too."""
        return self.model not in TOKENS

    @property
    def shape(self) -> tuple[int, ...]:
        """That of each input."""
        if self.model in TOKENS:
            return (self.batch, TOKENS[self.model])
        return (
            (self.batch, 4, 32, 32)
            if self.model == "image_decoder"
            else (self.batch, 3, SIDE, SIDE)
        )


def _cells(model: str) -> list[Cell]:
    if model in HOLDOUTS:
        return [Cell(model, 8), Cell(model, 32)]
    if model in WIDE_BATCHES:
        return [Cell(model, WIDE_BATCHES[model])]
    return [Cell(model, 1), Cell(model, 64 if model in ENCODERS else 128)]


WIDE = tuple(Cell(*each) for each in WIDE_BATCHES.items())
SUITE = tuple(cell for model in CNNS + ENCODERS for cell in _cells(model))
HOLDOUT = tuple(cell for model in HOLDOUTS for cell in _cells(model))

GROUPS = {
    "all": CNNS + ENCODERS,
    "cnn": CNNS,
    "encoder": ENCODERS,
    "holdout": HOLDOUTS,
    "wide": tuple(WIDE_BATCHES),
}
NAMES = tuple(dict.fromkeys((*GROUPS, *CNNS, *ENCODERS, *HOLDOUTS, *OTHER_CNNS, *WIDE_BATCHES)))


def choose(text: str) -> list[Cell]:
    """Reads a list such as `resnet50:128,vgg16,cnn:1`, keeping its order and dropping repeats.

    A model or group alone stands for its usual cells; any batch size may be named.
    """
    cells: list[Cell] = []
    for item in filter(None, (part.strip() for part in text.split(","))):
        name, colon, batch = item.partition(":")
        name = name.strip().lower().replace("-", "_")
        if name not in NAMES:
            raise ValueError(f"'{item}' is not one of {', '.join(NAMES)}")
        models = GROUPS.get(name, (name,))
        if not colon:
            cells += (
                WIDE if name == "wide" else [cell for model in models for cell in _cells(model)]
            )
        elif batch.strip().isdecimal() and int(batch) > 0:
            cells += [Cell(model, int(batch)) for model in models]
        else:
            raise ValueError(f"the batch size in '{item}' is not a positive whole number")
    if not cells:
        raise ValueError("no cell is named")
    return list(dict.fromkeys(cells))
