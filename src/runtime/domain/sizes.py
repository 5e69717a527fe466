"""An environment's `container_size`, which scales its limits."""

from typing import Literal

Size = Literal["small", "medium", "large"]

SCALES: dict[Size, float] = {"small": 0.5, "medium": 1, "large": 2}
