"""The suite's cells, and choosing among them."""

from dataclasses import dataclass

CNNS = ("resnet50", "mobilenet_v2", "vgg16", "efficientnet_b0", "densenet121")
ENCODERS = ("minilm_l6", "bert_base")


@dataclass(frozen=True)
class Cell:
    model: str
    batch: int

    @property
    def name(self) -> str:
        return f"{self.model}:{self.batch}"

    @property
    def is_cnn(self) -> bool:
        return self.model in CNNS


SUITE = (
    *(Cell(model, batch) for model in CNNS for batch in (1, 128)),
    *(Cell(model, batch) for model in ENCODERS for batch in (1, 64)),
)

GROUPS = {"all": CNNS + ENCODERS, "cnn": CNNS, "encoder": ENCODERS}


def choose(text: str) -> list[Cell]:
    """Reads a list such as `resnet50:128,vgg16,cnn:1`, keeping its order and dropping repeats.

    A model or group alone stands for its cells of the suite; any batch size may be named.
    """
    cells: list[Cell] = []
    for item in filter(None, (part.strip() for part in text.split(","))):
        name, colon, batch = item.partition(":")
        name = name.strip().lower().replace("-", "_")
        if name not in (*GROUPS, *GROUPS["all"]):
            raise ValueError(f"'{item}' is not one of {', '.join((*GROUPS, *GROUPS['all']))}")
        models = GROUPS.get(name, (name,))
        if not colon:
            cells += [cell for cell in SUITE if cell.model in models]
        elif batch.strip().isdecimal() and int(batch) > 0:
            cells += [Cell(model, int(batch)) for model in models]
        else:
            raise ValueError(f"the batch size in '{item}' is not a positive whole number")
    if not cells:
        raise ValueError("no cell is named")
    return list(dict.fromkeys(cells))
