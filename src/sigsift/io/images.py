"""Pictures, as grey levels."""

import warnings

import numpy as np
from PIL import Image, ImageOps

from sigsift.atomic import PathLike
from sigsift.errors import InputError
from sigsift.io.sources import reading, split_spec

# Not every format that Pillow knows: for PostScript it would run an interpreter.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")


def read_image(spec: PathLike, size: int) -> np.ndarray:
    """The central square of a picture, upright, as size × size levels from 0 (black) to 1 (white)."""
    path, _ = split_spec(str(spec))
    with reading(path), warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            with Image.open(path, formats=FORMATS) as file:
                image = ImageOps.exif_transpose(file)
        except Image.UnidentifiedImageError:
            raise InputError(f"is not a picture in one of {', '.join(FORMATS)}") from None
        if image.mode[0] in "IF":  # more than 8 bits, of which a camera may use only some
            levels: np.ndarray = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
            levels = (levels - min(levels.min(), 0)) / ((levels.max() - min(levels.min(), 0)) or 1)
        else:
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            smaller = image.convert("L").reduce(max(min(image.size) // (8 * size), 1))
            levels = np.asarray(smaller, np.float32) / 255
        return np.asarray(ImageOps.fit(Image.fromarray(levels), (size, size)), float).clip(0, 1)
