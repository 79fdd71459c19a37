"""Encoding beside sentence-transformers and plain transformers, on the same models: speed, and what it costs.

python benchmarks/encoding.py --texts banking77.csv --images FOLDER

Accuracy is that of logistic regression on the features, by cross-validation.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
import torch
from common import print_header, print_row
from PIL import Image
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from transformers import AutoImageProcessor, AutoModel

from fewlabel.arrays import unit
from fewlabel.encoders import image
from fewlabel.encoders.text import TextEncoder


def compare(items, labels, encoders):
    peer_speed = None
    for name, encode in encoders.items():
        encode(items[:8])
        start = time.perf_counter()
        features = encode(items)
        speed = len(items) / (time.perf_counter() - start)
        peer_speed, folds = peer_speed or speed, StratifiedKFold(4, shuffle=True, random_state=0)
        accuracy = cross_val_score(
            LogisticRegression(C=30, max_iter=300), unit(features - features.mean(axis=0)), labels, cv=folds
        )
        print_row(name, f"{len(items):,}", f"{speed:,.1f}", f"{speed / peer_speed:.2f}×", f"{accuracy.mean():.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=Path, required=True)
    parser.add_argument("--images", type=Path, required=True, help="a folder with one subfolder a class")
    args = parser.parse_args()
    print_header("Encoder", "Items", "Items a second", "Speed-up", "Accuracy")
    rows = list(csv.DictReader(args.texts.read_text().splitlines(True)))[::2]
    peer, ours = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu"), TextEncoder({})
    encoders = {"sentence-transformers": peer.encode, "fewlabel, text": lambda texts: ours.encode(texts, None)}
    compare([row["text"] for row in rows], [row["label"] for row in rows], encoders)

    processor, model = (
        AutoImageProcessor.from_pretrained(image.DEFAULT_MODEL),
        AutoModel.from_pretrained(image.DEFAULT_MODEL),
    )

    @torch.inference_mode()
    def plain(paths):
        batches = ([Image.open(path).convert("RGB") for path in paths[i : i + 16]] for i in range(0, len(paths), 16))
        return np.vstack([model(**processor(batch, return_tensors="pt")).pooler_output for batch in batches])

    def at_side(side):
        encoder = image.ImageEncoder({"side": side})
        return lambda paths: encoder.encode(paths, Path())

    paths = sorted(args.images.glob("*/*"))[::2]
    encoders = {"transformers": plain} | {f"fewlabel, {side} pixels": at_side(side) for side in (224, 154, 112)}
    compare(paths, [path.parent.name for path in paths], encoders)


if __name__ == "__main__":
    main()
