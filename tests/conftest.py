import os

import pytest
from accelerate.state import AcceleratorState


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """The workers share the cores, and torch's threads spin while they wait for one."""
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def fresh_accelerate():
    """Accelerate keeps its precision for the life of a process."""
    yield
    AcceleratorState._reset_state(reset_partial_state=True)
