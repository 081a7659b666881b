"""Exports scikit-learn models with skl2onnx's defaults, and judges what Lathe makes of them."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def models() -> dict[str, tuple[Any, Any, dict[str, Any], Any]]:
    """Each fitted model, with a call in its own terms, the same for Lathe, and its input types."""
    iris = load_iris()
    x = iris.data.astype(np.float32)
    names = np.array(["zeta", "größe", "alpha"])[iris.target]
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(x, names)
    linear = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, iris.target * 10)
    rows = [dict(zip("abcd", row.tolist(), strict=True)) for row in x]
    by_key = make_pipeline(DictVectorizer(sparse=False), LogisticRegression(max_iter=500))
    by_key.fit(rows, names)
    table = [("X", FloatTensorType([None, 4]))]
    one_map = [("X", DictionaryType(StringTensorType([1]), FloatTensorType([1])))]
    parts = {"X.keys": np.array(list("dca")), "X.values": np.array([1.5, 4.5, 6.0])}
    return {
        "forest": (forest, x[::7], {"X": x[::7]}, table),
        "linear": (linear, x[::7], {"X": x[::7]}, table),
        "by_key": (by_key, [{"a": 6.0, "c": 4.5, "d": 1.5}], parts, one_map),
    }


def main(command: str, folder: Path) -> None:
    for name, (model, call, inputs, types) in models().items():
        if command == "write":
            exported = to_onnx(model, initial_types=types)
            (folder / f"{name}.onnx").write_bytes(exported.SerializeToString())
            np.savez(folder / f"{name}-in.npz", **inputs)
        else:
            got = np.load(folder / f"{name}-out.npz")
            np.testing.assert_array_equal(got["output_label"], model.predict(call))
            np.testing.assert_array_equal(got["output_probability.keys"], model.classes_)
            np.testing.assert_allclose(
                got["output_probability.values"], model.predict_proba(call), atol=1e-5
            )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
