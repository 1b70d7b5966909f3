"""The order of the tests, and what counts as a failed run."""

import pytest

SLOW_FILES = ("test_install.py", "test_crashes.py", "test_gallery.py", "test_browser.py", "test_docs.py")


def pytest_collection_modifyitems(items):
    """A slow file that started last would leave the other workers idle."""
    items.sort(key=lambda item: item.path.name not in SLOW_FILES)


def pytest_sessionfinish(session):
    """A skipped test would otherwise pass for a check that was made."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and any(reporter.stats.get(outcome) for outcome in ("skipped", "xfailed")):
        reporter.write_line("\nTests were skipped, which counts as a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
