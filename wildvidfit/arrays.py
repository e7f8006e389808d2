"""Names for the arrays that pass between stages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[Any]  # uint8 sRGB, height x width x 3
Labels: TypeAlias = NDArray[Any]  # uint8 `Part` values, height x width
Mask: TypeAlias = NDArray[Any]  # bool, height x width
Floats: TypeAlias = NDArray[Any]  # float32; alphas are 0 to 1, points are (x, y) in pixels
