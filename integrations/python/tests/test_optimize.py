import itertools
import typing

import onnxruntime
import pytest
import torch
import transformers

import lathe
from lathe import _settings
from lathe._interface import Port
from lathe._reference import Tolerance
from networks import call

X = torch.arange(6.0).view(2, 3)
QUICK = {"budget": 0.01, "workers": False, "min_speedup": 100}


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.eval()

    def forward(self, x):
        return self.function(x)


def test_a_hugging_face_model_takes_its_tokenizers_output_and_returns_its_own_class(tmp_path):
    # Python's ONNX Runtime shares the process with Java's.
    assert "CPUExecutionProvider" in onnxruntime.get_available_providers()
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=50, num_hidden_layers=1, **sizes)
    bert = transformers.BertModel(config).eval()

    def tokens(used):
        mask = (torch.arange(6) < torch.tensor([[6], [used]])).long()
        ids = torch.randint(1, 50, (2, 6)) * mask
        return transformers.BatchEncoding({"input_ids": ids, "attention_mask": mask})

    # An example without padding must not fix the mask.
    fast = lathe.optimize(bert, tokens(6), **QUICK)
    fast.save(tmp_path)
    padded = tokens(3)
    expected = bert(**padded)
    for actual in fast(**padded), lathe.load(tmp_path)(**padded):
        assert type(actual) is type(expected)
        assert actual.attentions is None
        torch.testing.assert_close(dict(actual), dict(expected))


def test_an_unfaithful_export_is_caught_though_the_engine_accepts_it():
    counter = itertools.count(1)
    with pytest.raises(lathe.MismatchError, match="output has a relative L2 error") as refusal:
        lathe.optimize(Function(lambda x: x * next(counter)), X, **QUICK)
    assert "lossy" not in str(refusal.value)


def test_a_lossy_plan_that_disagrees_is_named_as_the_likely_cause(monkeypatch):
    # Only a race selects a lossy plan, so its rule is put on an exact one.
    lossy = tolerance("int8")
    monkeypatch.setattr(Tolerance, "of", lambda report: lossy)
    counter = itertools.count(1)
    with pytest.raises(lathe.MismatchError, match=r"above 0\.1\. The plan is lossy.*max_error"):
        lathe.optimize(Function(lambda x: x * next(counter)), X, **QUICK)


def test_calibration_reaches_the_quantizer():
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(16, 32, 3), torch.nn.ReLU(), torch.nn.Conv2d(32, 32, 3)
    example, *calibration = torch.randn(9, 1, 16, 8, 8)
    lossy = {"allow": ["int8"], "max_error": 0.05, "calibration": calibration}
    fast = lathe.optimize(torch.nn.Sequential(*layers).eval(), example, **lossy, **QUICK)
    static = next(each for each in fast.report["candidates"] if each["name"] == "ort-int8-static")
    assert static["status"] == "valid"
    # Every fourth call is held out.
    assert static["configuration"]["calibration"].endswith("on 6 calls")
    assert 1e-4 < static["parity"][0]["outputs"][0]["relative_l2"] <= 0.05


def test_the_engines_refusal_carries_its_report():
    with pytest.raises(lathe.NoPlanError, match="ort-default") as refusal:
        lathe.optimize(Function(torch.sin), X, max_setup=1e-9, **QUICK)
    assert refusal.value.report["policy"]["limits"]["setup_seconds"] == 1e-9


def test_control_flow_on_values_is_named():
    with pytest.raises(lathe.ExportError, match="depends on a tensor's values"):
        lathe.optimize(Function(lambda x: x if x.sum() > 0 else -x), X)


@pytest.mark.parametrize(
    ("subject", "example", "message"),
    [
        (torch.nn.Dropout(), X, "the module is in training mode"),
        (torch.nn.ReLU(inplace=True).eval(), X, "changes input in place"),
        (torch.sin, X, "optimizes an nn.Module"),
        (Function(lambda x: object()), X, "output is a object"),
        (Function(lambda x: 3), X, "must take a tensor and return one"),
        (Function(torch.fft.fft), X, "output is torch.complex64"),
        (Function(torch.sin), [X], "the example must be"),
        (Function(torch.sin), [lathe.Case(X), lathe.Case(X[0])], "same number of axes"),
        (Function(torch.sin), [lathe.Case(X), lathe.Case(X.half())], "x is torch.float16"),
        (Function(torch.sin), lathe.Case(X, weight=-1), "weight"),
    ],
)
def test_a_bad_module_or_example_is_refused(subject, example, message):
    with pytest.raises(lathe.BadInputError, match=message):
        lathe.optimize(subject, example)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"device": "tpu"}, lathe.BadInputError, "one of cpu, cuda"),
        ({"budget": "5m"}, lathe.BadInputError, "budget cannot be '5m'"),
        ({"mismatch_share": 2}, lathe.BadInputError, "at least 0 and below 1"),
        ({"calibration": [call(1)]}, lathe.BadInputError, "for lossy plans"),
        ({"buget": 1}, TypeError, "no setting 'buget'"),
    ],
)
def test_a_bad_setting_is_refused(module, settings, error, message):
    with pytest.raises(error, match=message):
        lathe.optimize(module, call(1), **settings)


def test_the_builder_takes_every_setting(tmp_path):
    numbers = dict.fromkeys(_settings.Settings.__annotations__, 1)
    settings = numbers | {
        "device": "cpu",
        "allclose": (1e-3, 0),
        "mismatch_share": 0.1,
        "allow": ["int8"],
        "objective": "p99",
        "kernels": tmp_path,
        "records": tmp_path / "records",
        "strategy": "random",
        "options": {"openvino": {"INFERENCE_NUM_THREADS": 4}},
        "workers": True,
        "cache": tmp_path,
    }
    assert settings.keys() == typing.get_type_hints(_settings.Settings).keys()
    assert _settings.builder_of(settings).getClass().getSimpleName() == "Builder"


def tolerance(precision, **policy):
    winner = {"name": "a", "precision": precision}
    report = {"selected": "a", "candidates": [winner], "policy": {"mismatch_share": 0} | policy}
    return Tolerance.of(report)


ONES = torch.ones(10_000)
SPIKE = torch.cat([ONES[1:], torch.tensor([1.005])])


@pytest.mark.parametrize(
    ("rule", "actual", "expected", "failure"),
    [
        (tolerance("fp32"), ONES * 1.00005, ONES, None),
        (tolerance("fp32"), ONES * 1.0002e-9, ONES * 1e-9, "relative L2"),
        (tolerance("fp32"), SPIKE, ONES, "in 1 of 10000"),
        (tolerance("fp32"), ONES, ONES * 0, "relative L2"),
        (tolerance("fp32"), ONES / 0, ONES / 0, None),
        (tolerance("fp32"), ONES * torch.nan, ONES, "NaN"),
        (tolerance("fp32"), ONES[:1], ONES, "should be"),
        (tolerance("fp32"), (ONES * 1.005).half(), ONES.half(), None),
        (tolerance("fp16"), ONES * 1.005, ONES, None),
        (tolerance("fp16"), ONES * 1.02, ONES, "above 0.01"),
        (tolerance("fp16", relative_l2=1e-3), ONES * 1.005, ONES, "above 0.001"),
        (tolerance("fp32", allclose={"rtol": 0, "atol": 0.1}), ONES * 1.05, ONES, None),
        (tolerance("fp32", allclose={"rtol": 0, "atol": 0.1}), ONES * 1.2, ONES, "out of bounds"),
        (tolerance("int8"), SPIKE**300, ONES, None),
        (tolerance("int8", max_error=0.01), ONES * 1.05, ONES, "above 0.01"),
        (tolerance("fp32"), SPIKE > 1, ONES > 1, "differs in 1 of"),
        (tolerance("fp32", mismatch_share=0.01), SPIKE > 1, ONES > 1, None),
    ],
)
def test_the_parity_rule(rule, actual, expected, failure):
    port = Port("y", expected.dtype, "cpu")
    if failure is None:
        assert rule.compare(port, actual, expected) < 0.1
    else:
        with pytest.raises(lathe.MismatchError, match=failure):
            rule.compare(port, actual, expected)
