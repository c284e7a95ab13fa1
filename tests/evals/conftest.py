import pytest

from tests.support.model import scripted_model


@pytest.fixture
def model():
    with scripted_model() as server:
        server.agent = {"provider": "model", "model": "local", "base_url": f"{server.url}/v1"}
        yield server
