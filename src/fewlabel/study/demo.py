"""The handwritten digits from scikit-learn as a folder of pictures, to try the whole job with no download."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fewlabel.project import Project

SIDE = 96
BATCH = 25
ACCURACY = 0.95


def digits_project(folder: Path) -> tuple[Project, dict[str, str]]:
    """Return the project in `folder`, which is made if need be, and the true label of each id."""
    from PIL import Image
    from sklearn.datasets import load_digits

    digits, pictures = load_digits(), folder / "digits"
    pictures.mkdir(parents=True, exist_ok=True)
    truth = {f"{number:04}.png": str(label) for number, label in enumerate(digits.target)}
    for name, ink in zip(truth, digits.images, strict=True):
        if not (pictures / name).exists():
            picture = Image.fromarray((255 - ink * 255 / 16).astype(np.uint8))
            picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC).save(pictures / name, compress_level=1)
    options: dict[str, Any] = {"classes": list("0123456789"), "encoder": "pixels", "accuracy": ACCURACY}
    return Project.create(folder / "digits.fewlabel", pictures, **options), truth


def answer_for_the_person(report: Callable[[str], None]) -> None:
    """Meet a goal in a temporary folder, with the true labels as the answers."""
    with TemporaryDirectory() as folder:
        project, truth = digits_project(Path(folder))
        while ids := [question["id"] for question in project.ask(BATCH)]:
            report(f"{len(project.labels):3} labels: {project.status()['goal']['sentence']}")
            project.tell(ids, [truth[id] for id in ids])
        right = np.mean([row["label"] == truth[row["id"]] for row in project.export()])
        report(f"{len(project.labels):3} labels: {right:.1%} of the exported file is right, by the true labels.")
        project.close()
