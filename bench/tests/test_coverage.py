from lathe_bench import coverage
from lathe_bench.coverage import Row

SCAN = {"node": "sum", "op": "CumSum", "reason": "it has no kernel"}
RIGHT = {"provider": "cuda-tf32", "relative_l2": 2e-3}
WRONG = {"provider": "cuda-tuned", "relative_l2": 0.5, "failure": "is off"}


def test_rows_are_found_among_what_libraries_print():
    log = 'warning {x}\n{"name" : "a","steps" : 2,"fallback" : [ ]}\n{"name": "b", "error": "no"}\n'
    assert coverage.read_rows(log) == [Row("a", 2), Row("b", error="no")]


def test_a_row_names_what_falls_back_and_each_verdict():
    assert Row("a", 2, [SCAN, SCAN], [WRONG, RIGHT]).describe().split(maxsplit=1)[1] == (
        "2 steps | ON THE CPU: 2 CumSum | cuda-tuned DISAGREES: is off | cuda-tf32 L2 2.0e-03"
    )


def test_one_in_twenty_may_fall_back_but_none_may_fail():
    whole, partly = Row("a"), Row("b", fallback=[SCAN])

    assert coverage.summarize([whole] * 57 + [partly] * 3, compared=False) == (
        "57 of 60 lower wholly to the GPU",
        True,
    )
    assert not coverage.summarize([whole] * 56 + [partly] * 4, compared=False)[1]
    assert not coverage.summarize([whole, partly], compared=False)[1]
    assert not coverage.summarize([whole] * 59 + [Row("c", error="no")], compared=False)[1]


def test_all_must_agree_when_they_are_compared():
    rescued = Row("a", verdicts=[WRONG, RIGHT])

    text, passed = coverage.summarize([rescued], compared=True)

    assert passed
    assert text.endswith("1 agree with the oracle, 1 of them only in TF32")
    assert not coverage.summarize([rescued, Row("b", verdicts=[WRONG])], compared=True)[1]
    assert not coverage.summarize([Row("b")], compared=True)[1]
