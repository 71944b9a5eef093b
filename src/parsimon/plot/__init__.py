"""Pictures of fits. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from parsimon.plot.coefficients import key_regressors, path
from parsimon.plot.region import geometry
from parsimon.plot.scores import subsets, tuning
from parsimon.plot.sureness import drop_test, frequencies, importance, intervals

__all__ = [
    "drop_test",
    "frequencies",
    "geometry",
    "importance",
    "intervals",
    "key_regressors",
    "path",
    "subsets",
    "tuning",
]
