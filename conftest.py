"""Decides what this machine can test: Qt may not load, and there may be no display or GPU."""

import os
import subprocess
import sys

import pytest
from hypothesis import Phase, settings

settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
)
settings.load_profile("quick")


def _qt_starts(**environment):
    # In another process, since Qt aborts the one in which it fails.
    code = "import qtpy.QtTest; from qtpy.QtWidgets import QApplication; QApplication([])"
    command = [sys.executable, "-c", code]
    return not subprocess.run(command, env=os.environ | environment, capture_output=True).returncode


HAS_WINDOW = os.getenv("QT_QPA_PLATFORM") != "offscreen" and _qt_starts()
HAS_QT = HAS_WINDOW or _qt_starts(QT_QPA_PLATFORM="offscreen")
if not HAS_WINDOW:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
pytest_plugins = ["pytestqt.plugin"] if HAS_QT else []
collect_ignore = [] if HAS_QT else ["tests/plugin"]


def pytest_addoption(parser):
    parser.addoption("--require-window", action="store_true", help="fail if no window can open")


def pytest_report_header():
    return f"Qt loads: {HAS_QT}; a window can open: {HAS_WINDOW}"


def pytest_sessionstart(session):
    if session.config.getoption("--require-window") and not HAS_WINDOW:
        raise pytest.UsageError("No window can open, so the real-window tests would be skipped.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and "window" in item.keywords and item.config.getoption("--require-window"):
        report.outcome = "failed"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("window") and not HAS_WINDOW:
        pytest.skip("needs a display")
