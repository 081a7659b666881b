"""Reads every run in a folder with TensorBoard, and writes what it saw to seen.json there."""

import io
import json
import sys
from pathlib import Path

from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.process_graph import prepare_graph_for_ui


def histogram(value):
    return {
        "stats": [value.min, value.max, value.num, value.sum, value.sum_squares],
        "limits": list(value.bucket_limit),
        "counts": list(value.bucket),
    }


def image(event):
    picture = Image.open(io.BytesIO(event.encoded_image_string))
    assert picture.size == (event.width, event.height)
    return {"mode": picture.mode, "size": picture.size, "start": list(picture.tobytes()[:12])}


def text(events, tag):
    assert events.SummaryMetadata(tag).plugin_data.plugin_name == "text"
    return events.Tensors(tag)[0].tensor_proto.string_val[0].decode()


def graph(definition):
    prepare_graph_for_ui(definition)
    nodes = {
        node.name: {
            "op": node.op,
            "inputs": list(node.input),
            "shapes": [[d.size for d in s.dim] for s in node.attr["_output_shapes"].list.shape],
        }
        for node in definition.node
    }
    assert len(nodes) == len(definition.node), "names must be unique"
    for node in definition.node:
        assert all(source.split(":")[0] in nodes for source in node.input), node
    return nodes


def run(folder):
    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    tags = events.Tags()
    return {
        "scalars": {t: [[e.step, e.value] for e in events.Scalars(t)] for t in tags["scalars"]},
        "histograms": {
            t: histogram(events.Histograms(t)[0].histogram_value) for t in tags["histograms"]
        },
        "images": {t: image(events.Images(t)[0]) for t in tags["images"]},
        "texts": {t: text(events, t) for t in tags["tensors"]},
        "graph": graph(events.Graph()) if tags["graph"] else {},
    }


if __name__ == "__main__":
    root = Path(sys.argv[2])
    folders = {file.parent for file in root.rglob("*tfevents*")}
    seen = {str(folder.relative_to(root)): run(folder) for folder in folders}
    (root / "seen.json").write_text(json.dumps(seen))
