import pytest
from scenes import remembering

from wildvidfit import WildVidFit


@pytest.fixture(autouse=True)
def quick_and_tidy(monkeypatch, tmp_path):
    remembering(monkeypatch)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def tool():
    return WildVidFit.from_pretrained(device="cpu")
