import pytest

from tests.providers.recordings import Recording
from tests.providers.rig import Rig
from tests.support.model import scripted_model


@pytest.fixture
def rig(request, tmp_path, monkeypatch):
    """Its parameter is a provider, with `-replayed` or `-recorded` where it is not simply live."""
    provider, _, mode = request.param.partition("-")
    recording = Recording(provider, request.node.originalname, tmp_path)
    with scripted_model() as model:
        replay = recording.player() if mode == "replayed" else None
        made = Rig(provider, model, tmp_path, monkeypatch, replay)
        if mode == "recorded":
            made.entry["program"] = recording.recorder(made.entry["program"])
        yield made
    if mode == "recorded":
        recording.save()
    elif mode == "replayed":
        recording.check_arguments()
