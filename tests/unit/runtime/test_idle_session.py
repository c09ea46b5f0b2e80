from types import SimpleNamespace

import pytest

from medlex import Workspace
from medlex.runtime import session


@pytest.fixture
def launched(monkeypatch):
    """Stands for a local session that is running, and that nobody has asked for yet."""
    monkeypatch.setattr(session, "_launch", SimpleNamespace(is_usable=lambda: True, is_awaited=False))
    monkeypatch.setattr(session, "_running_session", object)


@pytest.mark.parametrize("caller_asked", [False, True])
def test_only_a_session_that_the_caller_asked_for_draws_the_next_verb(launched, monkeypatch, tmp_path, caller_asked):
    def large_job(context):
        session.start_session()
        return {"on_spark": context.prefers_spark}

    monkeypatch.setattr("medlex.admin.maintenance.compact", large_job)
    if caller_asked:
        session.start_session()
    assert Workspace(warehouse=tmp_path).compact().summary["on_spark"]
    assert session.has_session() == caller_asked
