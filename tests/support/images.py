import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image


def save(path, colour="grey", size=(12, 9), mode="RGB", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).convert(mode).save(path, **options)


def save_noise(folder, classes="abc", count=5, seed=0):
    """A folder of images for each class, no two of them alike."""
    random = np.random.default_rng(seed)
    for name in classes:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            pixels = random.integers(256, size=(9, 12, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")


def save_deep_png(path, values):
    """16 bits in each of 2, 3 or 4 channels, which Pillow cannot write."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def colours(root, classes=4, images=12, side=8):
    random = np.random.default_rng(0)
    for label in range(classes):
        (folder := Path(root, f"c{label}")).mkdir(parents=True)
        for number in range(images):
            pixels = random.integers(0, 40, (side, side + 4, 3)) + 50 * label
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    return str(Path(root).absolute())
