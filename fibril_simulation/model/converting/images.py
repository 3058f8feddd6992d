"""Read images, and convert textures into small PNG files that MuJoCo reads."""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import Any

from fibril_simulation.errors import InputError, import_extra
from fibril_simulation.model.files import read_file
from fibril_simulation.model.mesh_cache import Piece, cached_pieces, store_pieces

MAX_PIXELS = 80_000_000
TEXTURE_SIDE = 512
"""Textures are reduced to this many pixels a side, because every trace holds them."""
_SMALL_AREA = 8.0  # m²


def open_image(content: bytes, file: str | Path, *, reduced_to: int | None = None) -> Any:
    """Decode an image with Pillow. With `reduced_to`, a JPEG may be decoded at a lower resolution, which is faster."""
    pillow = import_extra("PIL.Image", "worlds")
    too_large = InputError(f"an image may have up to {MAX_PIXELS:,} pixels; crop it or scale it down", file=file)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pillow.DecompressionBombWarning)
            image = pillow.open(io.BytesIO(content))
        if image.width * image.height > MAX_PIXELS:
            raise too_large
        if reduced_to:
            image.draft("RGB", (reduced_to, reduced_to))
        image.load()
    except pillow.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError("not readable as an image; save it as PNG or PGM", file=file) from error
    return image


def texture_side(area: float) -> int:
    """The pixels a side for the texture of a surface of so many square metres."""
    return TEXTURE_SIDE if area > _SMALL_AREA else TEXTURE_SIDE // 2


def read_texture(path: Path, side: int = TEXTURE_SIDE, *, square: bool = False) -> bytes:
    """An image file as a texture. MuJoCo needs a square one to wrap it around a primitive."""
    content, purpose = read_file(path), f"texture {side} {square}"
    if cached := cached_pieces(content, purpose, path.parent):
        return cached[0].content
    texture = encode_texture(open_image(content, path, reduced_to=side), side, square=square)
    store_pieces(content, purpose, path.parent, (), [Piece(texture, ".png", None)])
    return texture


def encode_texture(image: Any, side: int, *, square: bool = False) -> bytes:
    """A Pillow image as a PNG of at most `side` pixels a side and 256 colours."""
    pillow = import_extra("PIL.Image", "worlds")
    size = min(image.width, side), min(image.height, side)
    if square:
        size = max(size), max(size)
    small = image.convert("RGB").resize(size, pillow.Resampling.BOX, reducing_gap=1)
    # Choosing the palette is slow, so it is chosen on a sample of the pixels.
    palette = small.resize((48, 48), pillow.Resampling.NEAREST).quantize(256)
    png = io.BytesIO()
    small.quantize(palette=palette, dither=pillow.Dither.NONE).save(png, "png", compress_level=3)
    return png.getvalue()
