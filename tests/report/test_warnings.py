"""What the package logs as a warning reaches the user once, wherever they work."""

import logging

import pytest

from fscil_tui import api
from fscil_tui.dashboard.app import Dashboard
from tests.support.helpers import invented_run


@pytest.fixture
def damaged(store):
    invented_run(store, "good")
    invented_run(store, "[b]ad").info_file.write_text("{")


@pytest.mark.filterwarnings("error")
def test_the_cli_prints_it_on_stderr(fscil, damaged):
    assert fscil("compare").err.count("warning: left out [b]ad") == 1


def test_python_gets_a_warning_at_the_callers_line(fscil, damaged, capsys):
    fscil("compare")
    with pytest.warns(UserWarning, match="left out") as caught:
        api.compare()
    assert [each.filename for each in caught] == [__file__]
    assert capsys.readouterr().err == ""


async def test_the_dashboard_notifies_while_it_is_open(store):
    logger = logging.getLogger("fscil_tui.somewhere")
    async with Dashboard(store).run_test() as pilot:
        logger.warning("100% [b]text")
        await pilot.pause()
        shown = [(each.message, each.markup) for each in pilot.app._notifications]
    assert shown == [("100% [b]text", False)]
    with pytest.warns(UserWarning, match="afterwards"):
        logger.warning("afterwards")
