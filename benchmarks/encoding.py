"""Encoding beside sentence-transformers and plain transformers, on the same models: speed, and what it costs.

python benchmarks/encoding.py --texts banking77.csv trec.csv --images EUROSAT FLOWERS

Both sides use the GPU if there is one. They take turns on slices of the items, so that a slow spell hits both.
Accuracy is that of logistic regression on the features, over 10 random splits into halves.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from common import print_header, print_row, read_rows
from PIL import Image
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit, cross_val_score
from transformers import AutoImageProcessor, AutoModel

from fewlabel import recipe
from fewlabel.arrays import unit
from fewlabel.compute.devices import device
from fewlabel.encoders import image, text
from fewlabel.encoders.usage import card_prompt

DEVICE = device() or "cpu"
TURNS = 4 if DEVICE == "cpu" else 1


def compare(source, items, labels, encoders):
    seconds, features = dict.fromkeys(encoders, 0), {name: [] for name in encoders}
    for encode in encoders.values():
        encode(items[: 8 if DEVICE == "cpu" else None])
    for part in np.array_split(np.array(items, object), TURNS):
        for name, encode in encoders.items():
            start = time.perf_counter()
            features[name].append(encode(part.tolist()))
            seconds[name] += time.perf_counter() - start
    peer, splits = next(iter(encoders)), ShuffleSplit(10, train_size=0.5, random_state=0)
    for name in encoders:
        rows = np.vstack(features[name])
        likeness = (unit(rows) * unit(np.vstack(features[peer]))).sum(axis=1).mean()
        model = LogisticRegression(alpha=1 / 30, max_iter=300)
        accuracy = cross_val_score(model, unit(rows - rows.mean(axis=0)), labels, cv=splits).mean()
        speeds = f"{len(items) / seconds[name]:,.1f}", f"{seconds[peer] / seconds[name]:.2f}×"
        print_row(f"{source.stem}, {len(items):,}", name, *speeds, f"{likeness:.3f}", f"{accuracy:.2%}")


def text_encoders(name):
    peer, ours = SentenceTransformer(name, device=DEVICE), text.TextEncoder({"name": name})
    return {
        "sentence-transformers": lambda texts: peer.encode(texts, prompt=card_prompt(name)),
        f"fewlabel, {Path(name).name}": lambda texts: ours.encode(texts, None),
    }


def image_encoders(sides):
    processor = AutoImageProcessor.from_pretrained(image.DEFAULT_MODEL)
    model, size = AutoModel.from_pretrained(image.DEFAULT_MODEL).to(DEVICE), 16 if DEVICE == "cpu" else 64

    @torch.inference_mode()
    def plain(paths):
        batches = ([Image.open(p).convert("RGB") for p in paths[i : i + size]] for i in range(0, len(paths), size))
        return np.vstack([model(**processor(b, return_tensors="pt").to(DEVICE)).pooler_output.cpu() for b in batches])

    def at_side(side):
        encoder = image.ImageEncoder({"side": side} if side else {})
        return f"fewlabel, {side or 'default'}", lambda paths: encoder.encode(paths, Path())

    return {"transformers": plain} | dict(map(at_side, [None, *sides]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=Path, nargs="*", default=[], help="CSV files with text and label")
    parser.add_argument("--images", type=Path, nargs="*", default=[], help="folders with one subfolder a class")
    parser.add_argument("--sides", type=int, nargs="*", default=[224, 154, 112], help="to try beside the default")
    models = [name for name, _, _ in (*recipe.ENGLISH_MODELS, recipe.MULTILINGUAL_MODEL)]
    parser.add_argument("--models", nargs="*", default=models, help="text models")
    parser.add_argument("--most", type=int, default=3000, help="texts per file")
    args = parser.parse_args()
    print_header("Items", "Encoder", "Items per second", "Speed-up", "Cosine with the peer", "Accuracy")
    for path in args.texts:
        rows = {row["text"]: row["label"] for row in read_rows(path)}
        texts = list(rows)[:: len(rows) // args.most + 1]
        for name in args.models:
            compare(path, texts, [rows[one] for one in texts], text_encoders(name))
    for folder in args.images:
        paths = sorted(folder.glob("*/*"))
        compare(folder, paths, [path.parent.name for path in paths], image_encoders(args.sides))


if __name__ == "__main__":
    main()
