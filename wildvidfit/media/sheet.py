"""Contact sheets."""

from collections.abc import Sequence

import numpy as np

from wildvidfit.arrays import Pixels

GAP = 2


def sheet(tiles: Sequence[Pixels], columns: int) -> Pixels:
    """Pictures of one size, in rows."""
    height, width = (side + GAP for side in tiles[0].shape[:2])
    canvas = np.full((-(-len(tiles) // columns) * height - GAP, columns * width - GAP, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        canvas[row * height :, column * width :][: height - GAP, : width - GAP] = tile
    return canvas
