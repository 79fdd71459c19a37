"""Runs ASReview's default model for finding.py, in the peers' own environment. The job and the result are JSON."""

import json
import sys
import time

import numpy as np
import pandas as pd
from asreview import ActiveLearningCycle
from asreview.models.models import get_ai_config

job = json.load(sys.stdin)
labels, cycle = np.array(job["labels"]), ActiveLearningCycle.from_meta(get_ai_config()["value"])
features, runs = cycle.transform(pd.DataFrame(job["texts"], columns=["title", "abstract"])), []
for order in job["starts"]:
    seconds = []
    while labels[order].sum() < labels.sum() and len(seconds) < job["rounds"]:
        unread = np.setdiff1d(np.arange(len(labels)), order)
        start = time.perf_counter()
        cycle.fit(features[order], labels[order])
        ranks = cycle.rank(features[unread])
        seconds.append(time.perf_counter() - start)
        order += unread[ranks[:10]].tolist()
    runs.append({"order": order, "seconds": seconds})
json.dump(runs, sys.stdout)
