from contextlib import closing

import pytest

from tests.cluster.cluster import Cluster


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    with closing(Cluster(tmp_path)) as made:
        for name, value in made.variables.items():
            monkeypatch.setenv(name, value)
        yield made
