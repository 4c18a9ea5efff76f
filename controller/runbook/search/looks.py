"""What a screenshot looks like from afar, to find the states that resemble a question's image."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 48, 27
LOOK_BYTES = WIDTH * HEIGHT

# A user's screenshot often lacks an edge of the window. Each is what it lacks on the two sides.
_MARGINS = [(0.0, 0.0)] + [
    (side * size, (1 - side) * size) for size in (0.04, 0.08, 0.13, 0.2) for side in (0, 0.5, 1)
]
SHORTLIST = 500


def look(path: Path) -> bytes:
    """A grey thumbnail of the first screenful. Empty where the file cannot be decoded."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            image.draft("L", (WIDTH * 4, HEIGHT * 4))
            screenful = (0, 0, image.width, min(image.height, image.width))
            grey = image.convert("L").resize((WIDTH, HEIGHT), Image.Resampling.BOX, screenful)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return b""
    return grey.tobytes()


def resemblance(wanted: bytes, looks: NDArray[np.uint8]) -> NDArray[np.float32]:
    """For each row of `looks`, its correlation with `wanted` under the best crop, from -1 to 1."""
    # What most screenshots share, such as the site's header, says little about which one it is.
    usual = looks.mean(axis=0, dtype=np.float32) / 2
    known = _unit(looks - usual)
    crops = _unit(np.array(list(_placed(wanted, usual + usual))) - usual)
    # Crops that are the same across as down find the candidates, and the rest settle them.
    scores: NDArray[np.float32] = (known @ crops[:: len(_MARGINS) + 1].T).max(axis=1)
    best = np.argsort(-scores)[:SHORTLIST]
    scores[best] = (known[best] @ crops.T).max(axis=1)
    return scores


def _placed(wanted: bytes, background: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    from PIL import Image

    image = Image.frombytes("L", (WIDTH, HEIGHT), wanted)
    for (left, right), (top, bottom) in product(_MARGINS, repeat=2):
        x, y = round(left * WIDTH), round(top * HEIGHT)
        size = (WIDTH - x - round(right * WIDTH), HEIGHT - y - round(bottom * HEIGHT))
        canvas = background.reshape(HEIGHT, WIDTH).copy()
        shrunk = np.asarray(image.resize(size, Image.Resampling.BILINEAR))
        canvas[y : y + size[1], x : x + size[0]] = shrunk
        yield canvas.ravel()


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    return rows
