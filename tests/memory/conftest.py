import pytest

from tests.support import listener


@pytest.fixture
def told(monkeypatch):
    """Teach the model a sentence, or how it bears on an earlier one."""

    def teach(text, after=None, relation=None, **fields):
        monkeypatch.setitem(listener.TABLE, text, {"kind": "fact", "statement": text} | fields)
        if after:
            monkeypatch.setitem(listener.RELATED, (after, text), relation)

    return teach
