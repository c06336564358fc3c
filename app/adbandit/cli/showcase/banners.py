"""Draws the banners of the demo's invented shops."""

import colorsys
import textwrap
from io import BytesIO
from zlib import crc32

from PIL import Image, ImageDraw, ImageFont

DENSITY = 2


def banner(shop: str, title: str, size: str) -> bytes:
    """A double-density PNG for an ad of `size`, such as `728x90`, in the shop's own colour."""
    width, height = (int(side) * DENSITY for side in size.split("x"))
    hue = crc32(shop.encode()) % 360 / 360
    image = Image.new("RGB", (width, height), _colour(hue, 0.24))
    draw = ImageDraw.Draw(image)
    short = min(width, height)
    for radius, lightness in ((0.8, 0.29), (0.55, 0.38), (0.3, 0.6)):
        draw.circle((width, height), radius * short, _colour(hue, lightness))

    if width > 2 * height:
        letter, lines = height * 0.33, title
    else:
        letter, lines = width * 0.1, textwrap.fill(title, 16)
    margin = short * (0.18 if lines == title else 0.1)
    small, large = (ImageFont.load_default(letter * scale) for scale in (0.62, 1))
    draw.text((margin, margin * 0.8), shop, _colour(hue, 0.82), small)
    draw.text((margin, margin * 0.8 + letter), lines, "white", large, spacing=letter / 4)

    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def _colour(hue: float, lightness: float) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, 0.5))
