import pytest

import lathe
from networks import call, network


@pytest.fixture(scope="session")
def module():
    return network()


@pytest.fixture(scope="session")
def fast(module):
    # No case has all of its dynamic sizes above 1, which the exporter needs.
    cases = [call(1, 8, weight=80, name="single"), call(4, 1, weight=20, name="four")]
    return lathe.optimize(module, cases, budget=0.1, expected_calls=1000, min_speedup=1.5)


@pytest.fixture(scope="session")
def bundle(fast, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "bundle ñ"
    fast.save(folder)
    return folder
