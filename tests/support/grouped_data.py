"""Seeded rows for ordinal and conditional models, and their losses written from the definitions."""

import math
import random
from itertools import combinations

from purelogit.core.special import sigmoid


def draw_logistic(rng):
    u = rng.uniform(1e-9, 1 - 1e-9)
    return math.log(u / (1 - u))


def draw_features(rng):
    return {"x1": rng.gauss(0, 1), "x2": rng.gauss(5, 3), "g": rng.choice("abc")}


def generate_ordinal_rows(seed, row_count=60, class_count=4, slope=1.0):
    """Return rows whose class y, from 0, rises with x1. The first rows cover every class."""
    rng = random.Random(seed)
    rows = []
    for i in range(row_count):
        row = draw_features(rng)
        latent = slope * row["x1"] + draw_logistic(rng) + class_count / 2
        row["y"] = i if i < class_count else min(max(math.floor(latent), 0), class_count - 1)
        rows.append(row)
    return rows


def generate_strata(seed, shapes, slope=1.0):
    """Return a stratum s for each of `shapes`, a size and an event count. Events favor high x1."""
    rng = random.Random(seed)
    rows = []
    for stratum, (size, event_count) in enumerate(shapes):
        members = [draw_features(rng) for _ in range(size)]
        members.sort(key=lambda row: -slope * row["x1"] - draw_logistic(rng))
        rows += [row | {"s": stratum, "y": int(i < event_count)} for i, row in enumerate(members)]
    rng.shuffle(rows)
    return rows


def compute_ordinal_loss(scores, y, thresholds, weights):
    """Return −Σ w·log(P(y ≤ k) − P(y ≤ k − 1))."""
    loss = 0.0
    for score, k, weight in zip(scores, y, weights):
        cumulative = [0.0, *(sigmoid(theta - score) for theta in thresholds), 1.0]
        loss -= weight * math.log(cumulative[k + 1] - cumulative[k])
    return loss


def compute_enumerated_loss(scores, y, strata, weights):
    """Return the conditional loss, from every subset that could have been a stratum's events."""
    loss = 0.0
    for stratum in set(strata):
        rows = [i for i, code in enumerate(strata) if code == stratum]
        observed = [scores[i] for i in rows if y[i]]
        subsets = combinations([scores[i] for i in rows], len(observed))
        total = sum(math.exp(sum(subset) - sum(observed)) for subset in subsets)
        loss += weights[rows[0]] * math.log(total)
    return loss
