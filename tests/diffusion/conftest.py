import pytest
import torch
from small_models import write_checkpoint


@pytest.fixture(scope="session")
def small_checkpoints(tmp_path_factory):
    """A folder for each kind. Tests that change one copy it first."""
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("wildvidfit", "catvton")}
    for kind, folder in folders.items():
        write_checkpoint(folder, kind)
    return folders


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
