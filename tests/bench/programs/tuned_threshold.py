"""weir tune's peer: scikit-learn searches 200 thresholds on the scores of a CSV of payments."""

import sys
from typing import Any

import numpy
import pandas
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV


class GivenScores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def fit(self, scores: Any, labels: Any) -> "GivenScores":
        self.classes_ = numpy.array([0, 1])
        return self

    def predict_proba(self, scores: Any) -> Any:
        return numpy.hstack([1 - scores, scores])


def gain(labels: Any, flags: Any, amount: Any) -> Any:
    return -(5 * flags.sum() + amount[labels > flags].sum())


sklearn.set_config(enable_metadata_routing=True)
rows = pandas.read_csv(sys.argv[1], usecols=["score", "amount", "label"])
search = TunedThresholdClassifierCV(
    GivenScores(),
    scoring=make_scorer(gain).set_score_request(amount=True),
    thresholds=numpy.logspace(-4, 0, 200),
    cv=5,
)
search.fit(rows[["score"]].to_numpy(), rows["label"].to_numpy(), amount=rows["amount"].to_numpy())
print(search.best_threshold_, -search.best_score_)
