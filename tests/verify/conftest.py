import pytest

from tests.verify.changes import Verifier


@pytest.fixture
def verifier(world, monkeypatch):
    return Verifier(world, monkeypatch)
