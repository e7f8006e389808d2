"""The loss plot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from wildvidfit.files import written_whole


def plot_losses(losses: Sequence[float], path: Path) -> None:
    steps = np.arange(1, len(losses) + 1)
    figure = Figure(figsize=(8, 4.5), layout="tight")
    axes = figure.subplots()
    axes.plot(steps, losses, color="0.8", linewidth=0.6, label="each step")
    axes.plot(steps, uniform_filter1d(losses, max(1, len(losses) // 40)), label="running mean")
    axes.set(xlabel="step", ylabel="loss", yscale="log" if min(losses) > 0 else "linear")
    axes.legend(loc="upper right")
    with written_whole(path) as draft:
        figure.savefig(draft, format="png", dpi=100)
