"""Runs ppi_py for goals.py, in the peers' own environment. The job and the result are JSON."""

import json
import sys

import numpy as np
from ppi_py import ppi_mean_ci

job = json.load(sys.stdin)
labels, guesses, batch = np.array(job["labels"]), np.array(job["guesses"]), job["batch"]
shares, runs = labels.mean(axis=0), []
for order in job["orders"]:
    for count in range(3 * batch, len(labels) - batch, batch):
        drawn, rest = order[:count], order[count:]
        ends = [
            ppi_mean_ci(labels[drawn, c], guesses[drawn, c], guesses[rest, c], alpha=job["risk"] / len(shares))
            for c in range(len(shares))
        ]
        low, high = np.reshape(ends, (-1, 2)).T
        if np.max(high - low) <= 2 * job["margin"]:
            break
    runs.append((count, not np.all((low <= shares) & (shares <= high))))
json.dump(runs, sys.stdout)
