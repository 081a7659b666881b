import numpy as np
import pytest

from lathe_bench.parity import ParityError, check


def outputs(scale=1.0):
    random = np.random.default_rng(0)
    return [{"y": scale * random.standard_normal((4, 10), np.float32)} for _ in range(2)]


@pytest.mark.parametrize("scale", [1e-14, 1, 1e25])
def test_the_error_is_relative_at_any_scale(scale):
    assert check(outputs(scale * 1.009), outputs(scale)) == pytest.approx(0.009, rel=1e-3)
    with pytest.raises(ParityError, match=r"1\.10e-02"):
        check(outputs(scale * 1.011), outputs(scale))


def test_repeating_the_first_answer_fails():
    with pytest.raises(ParityError, match="relative L2"):
        check([outputs()[0]] * 2, outputs())


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("index", [0, 1])
def test_one_value_that_is_not_finite_fails(value, index):
    actual = outputs()
    actual[index]["y"][3, 3] = value
    with pytest.raises(ParityError, match="NaN"):
        check(actual, outputs())


def test_names_and_shapes_must_match():
    with pytest.raises(ParityError, match="outputs are"):
        check([{"z": each["y"]} for each in outputs()], outputs())
    with pytest.raises(ParityError, match="shape"):
        check([{"y": each["y"][None]} for each in outputs()], outputs())


@pytest.mark.parametrize("reference", [outputs(0), outputs(np.nan), [outputs()[0]] * 2])
def test_a_reference_that_could_not_catch_a_fault_is_refused(reference):
    with pytest.raises(ParityError, match="the reference"):
        check(reference, reference)
