"""Pictures of fits. Each function draws on ``ax``, or on a new figure, and returns the axes."""

from parsimon.plot.coefficients import intervals, key_regressors, path
from parsimon.plot.region import geometry
from parsimon.plot.scores import subsets, tuning

__all__ = ["geometry", "intervals", "key_regressors", "path", "subsets", "tuning"]
