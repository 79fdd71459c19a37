"""scikit-learn's handwritten digits as a folder of pictures, to try the whole job with no download."""

from pathlib import Path

import numpy as np

from fewlabel.project import Project

SIDE = 96


def digits_project(folder: Path) -> tuple[Project, dict[str, str]]:
    """The project in `folder`, made if need be, and the true label of each id."""
    from PIL import Image
    from sklearn.datasets import load_digits

    digits, pictures = load_digits(), folder / "digits"
    pictures.mkdir(parents=True, exist_ok=True)
    truth = {f"{number:04}.png": str(label) for number, label in enumerate(digits.target)}
    for name, ink in zip(truth, digits.images, strict=True):
        if not (pictures / name).exists():
            picture = Image.fromarray((255 - ink * 255 / 16).astype(np.uint8))
            picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC).save(pictures / name, compress_level=1)
    return Project.create(folder / "digits.fewlabel", pictures, classes=list("0123456789"), encoder="pixels"), truth
