"""Writes a data set with scikit-learn's folds, and prints what scikit-learn makes of each score.

    sklearn_figures.py DATA OUT FP FN TP TN

Each cost is a column or a number. It runs in the Python that tests/bench/peers.py installs.
"""

import json
import sys

import numpy
import pandas
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold

rows = pandas.read_csv(sys.argv[1], float_precision="round_trip")
labels = rows["label"].to_numpy()
fp, fn, tp, tn = (
    rows[cost].to_numpy() if cost in rows else numpy.full(len(rows), float(cost))
    for cost in sys.argv[3:]
)
folds = [test for _, test in StratifiedKFold(shuffle=True, random_state=0).split(rows, labels)]
rows["fold"] = 0
for number, fold in enumerate(folds):
    rows.loc[fold, "fold"] = number
rows.to_csv(sys.argv[2], index=False)

if_flagged, if_passed = numpy.where(labels, tp, fp), numpy.where(labels, fn, tn)
gain, loss = fn - tp, fp - tn


def spread(values):
    return {"mean": numpy.mean(values), "sd": numpy.std(values)}


def measure(metric, given):
    return spread([metric(labels[fold], given[fold]) for fold in folds])


def method(flags):
    costs = numpy.where(flags, if_flagged, if_passed)
    return {
        "cost": spread([costs[fold].sum() for fold in folds]),
        "recall": measure(metrics.recall_score, flags),
        "precision": measure(metrics.precision_score, flags),
        "balanced_accuracy": measure(metrics.balanced_accuracy_score, flags),
    }


def figures(scores):
    with numpy.errstate(divide="ignore"):
        pays = (gain > 0) & (scores >= loss / (loss + gain))
    grid = numpy.logspace(-4, 0, 200)
    return {
        "auc": measure(metrics.roc_auc_score, scores),
        "average_precision": measure(metrics.average_precision_score, scores),
        "brier": measure(metrics.brier_score_loss, scores),
        "methods": {"default": method(scores >= 0.5), "cost": method(pays)},
        "grid_cost": min(numpy.where(scores >= cut, if_flagged, if_passed).sum() for cut in grid),
    }


print(json.dumps({name: figures(rows[name].to_numpy()) for name in rows if "score" in name}))
