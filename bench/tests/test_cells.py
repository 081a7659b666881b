import pytest

from lathe_bench import settings
from lathe_bench.cells import choose


def names(text):
    return [cell.name for cell in choose(text)]


def test_the_suite_has_ten_cnn_and_four_encoder_cells():
    assert len(names("cnn")) == 10
    assert names("encoder") == ["minilm_l6:1", "minilm_l6:64", "bert_base:1", "bert_base:64"]
    assert names("all") == names("cnn,encoder")


def test_the_held_out_networks_are_apart_from_the_suite():
    assert names("vit_b_16") == ["vit_b_16:8", "vit_b_16:32"]
    assert (len(names("holdout")), len(names("all,holdout"))) == (10, 24)


def test_the_wide_set_has_one_cell_of_each_network():
    shapes = {cell.name: cell.shape for cell in choose("wide")}

    assert len(shapes) == 7
    assert shapes["vit_b_16:32"] == (32, 3, 224, 224)
    assert shapes["deberta_v3_base:16"] == (16, 256)
    assert shapes["image_decoder:1"] == (1, 4, 32, 32)


def test_order_is_kept_and_repeats_are_dropped():
    assert names("resnet50:128,vgg16,vgg16:1") == ["resnet50:128", "vgg16:1", "vgg16:128"]


def test_any_batch_size_may_be_named_for_a_model_or_a_group():
    assert names(" BERT-base:7, encoder:8,") == ["bert_base:7", "minilm_l6:8", "bert_base:8"]


@pytest.mark.parametrize("text", ["resnet", "vgg16:0", "vgg16:", "vgg16:-1", "vgg16:big"])
def test_a_bad_item_is_named(text):
    with pytest.raises(ValueError, match=f"'{text}'"):
        choose(f"cnn,{text}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cells", ","], "no cell"),
        (["--switch-off", "--device", "cpu"], "needs Lathe on the GPU"),
        (["--cells", "cnn", "--fp8", "bert_base:64"], "does not: bert_base:64"),
        (["--calls", "39"], "at least 40"),
        (["--peers", "tensorrt"], "--peers takes"),
        (["--peers", "none", "--max-autotune"], "needs the compiled peer"),
    ],
)
def test_bad_usage_exits_with_2(arguments, message, capsys):
    with pytest.raises(SystemExit) as exit:
        settings.parse(arguments)
    assert exit.value.code == 2
    assert message in capsys.readouterr().err
