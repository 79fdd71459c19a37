"""The handwritten digits from scikit-learn as a folder of pictures, to try the whole job with no download."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fewlabel.auditing import wording
from fewlabel.export.table import Table
from fewlabel.project import Project

SIDE = 96
ROUNDS = 6
AUDIT_ANSWERS = 150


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
    return Project.create(folder / "digits.fewlabel", pictures, classes=list("0123456789"), encoder="pixels"), truth


def answer_for_the_person(report: Callable[[str], None]) -> None:
    """Label, audit and certify in a temporary folder, with the true labels as the answers."""

    def answer(questions: Table) -> None:
        ids = [question["id"] for question in questions]
        project.tell(ids, [truth[id] for id in ids])

    with TemporaryDirectory() as folder:
        project, truth = digits_project(Path(folder))
        for _ in range(ROUNDS):
            answer(project.ask(10))
            right = [row["label"] == truth[row["id"]] for row in project.export() if row["label_source"] == "model"]
            report(f"{len(project.labels):3} labels: {np.mean(right):.1%} of the other {len(right):,} items are right.")
        report("On your own data the true labels are unknown, so an audit measures the accuracy:")
        answer(project.audit(AUDIT_ANSWERS))
        report(wording.audit_sentence(project.task, project.status()["audit"]))
        report(wording.certificate_sentence(project.certificate(0.9)))
        project.close()
