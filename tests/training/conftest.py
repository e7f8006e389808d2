import pytest
from accelerate.state import AcceleratorState
from pair_files import DrawnAnalyser, DrawnCutter

from wildvidfit.data.pairs import maker


@pytest.fixture(autouse=True)
def fresh_accelerate():
    """Accelerate keeps its precision for the life of a process."""
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture
def drawn_networks(monkeypatch):
    monkeypatch.setattr(maker, "Analyser", DrawnAnalyser)
    monkeypatch.setattr(maker, "GarmentCutter", DrawnCutter)
