"""Real photographs and sentences that come with Python packages."""

import importlib.util
import re
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# scikit-image's photographs, and scikit-learn's two. The stereo pair counts once.
_PHOTOS = {
    "skimage": "astronaut.png camera.png chelsea.png coffee.png coins.png clock_motion.png "
    "brick.png grass.png gravel.png hubble_deep_field.jpg ihc.png moon.png motorcycle_left.png "
    "retina.jpg rocket.jpg page.png",
    "sklearn": "china.jpg flower.jpg",
}
_FOLDERS = {"skimage": "data", "sklearn": "datasets/images"}
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def photos() -> list[Path]:
    found = []
    for package, names in _PHOTOS.items():
        spec = importlib.util.find_spec(package)
        if spec is None or spec.origin is None:
            raise SystemExit("the photographs need: pip install scikit-image scikit-learn")
        found += [Path(spec.origin).parent / _FOLDERS[package] / name for name in names.split()]
    return found


def crops(files: list[Path], each: int) -> NDArray[np.float32]:
    """Seeded square crops of 60% to 100% of the shorter side, normalized as for ImageNet."""
    random = np.random.default_rng(0)
    arrays = []
    for file in files:
        image = Image.open(file).convert("RGB")
        for _ in range(each):
            side = int(min(image.size) * random.uniform(0.6, 1))
            left, top = (int(random.integers(size - side + 1)) for size in image.size)
            crop = image.resize(
                (224, 224), Image.Resampling.BICUBIC, (left, top, left + side, top + side)
            )
            arrays.append(((np.asarray(crop) / 255 - _MEAN) / _DEVIATION).transpose(2, 0, 1))
    return np.ascontiguousarray(arrays, dtype=np.float32)


def sentences(count: int) -> list[str]:
    """Distinct sentences of plain prose from Python's language reference, in a seeded order."""
    text = " ".join(" ".join(topics.values()).split())
    found = sorted(set(re.findall(r"(?<=\. )[A-Z][A-Za-z ,;-]{40,200}\.", text)))
    return [found[i] for i in np.random.default_rng(0).permutation(len(found))[:count]]
