import pytest
from pair_files import DrawnAnalyser, DrawnCutter

from wildvidfit.data.pairs import maker


@pytest.fixture
def drawn_networks(monkeypatch):
    monkeypatch.setattr(maker, "Analyser", DrawnAnalyser)
    monkeypatch.setattr(maker, "GarmentCutter", DrawnCutter)
