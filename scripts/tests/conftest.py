import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """As for the Java tests: a test whose needs LATHE_REQUIRE lists may not be skipped."""
    report = yield
    required = os.environ.get("LATHE_REQUIRE", "").replace(",", " ").split()
    if report.skipped and "hub" in required and item.get_closest_marker("hub"):
        report.outcome = "failed"
        report.longrepr = f"LATHE_REQUIRE forbids this skip: {report.longrepr[2]}"
    return report
