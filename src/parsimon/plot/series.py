"""Forecasts over time."""

import pandas as pd
from matplotlib.axes import Axes

from parsimon.estimators.docs import documented
from parsimon.plot import canvas


@documented
def forecasts(backtest: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw what happened beside what was forecast.

    Parameters
    ----------
    backtest : DataFrame
        The result of `parsimon.ADL.backtest`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    parsimon.ADL : Makes the forecasts.

    Examples
    --------
    >>> import numpy as np
    >>> import parsimon as ps
    >>> y = np.sin(np.arange(200) / 3) + np.random.default_rng(0).normal(0, 0.2, 200)
    >>> ax = ps.plot.forecasts(ps.ADL().fit(None, y).backtest(None, y))
    """
    ax = canvas.axes(ax)
    for name, colour in [("actual", canvas.FAINT), ("forecast", canvas.COLOURS[0])]:
        ax.plot(backtest[name].to_numpy(), color=colour, label=name)
    ax.set_xlabel("step of the test period")
    ax.legend(frameon=False)
    return ax
