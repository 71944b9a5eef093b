"""Pictures of fits. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from parsimon.plot.coefficients import key_regressors, path
from parsimon.plot.components import loadings, scores, scree
from parsimon.plot.inference import drop_test, frequencies, importance, intervals
from parsimon.plot.region import geometry
from parsimon.plot.series import forecasts
from parsimon.plot.tuned import subsets, tuning

__all__ = [
    "drop_test",
    "forecasts",
    "frequencies",
    "geometry",
    "importance",
    "intervals",
    "key_regressors",
    "loadings",
    "path",
    "scores",
    "scree",
    "subsets",
    "tuning",
]
