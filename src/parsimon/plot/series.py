"""Forecasts over time."""

import pandas as pd
from matplotlib.axes import Axes

from parsimon.plot import canvas


def forecasts(backtest: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """What happened beside what was forecast, from `ADL.backtest`."""
    ax = canvas.axes(ax)
    for name, colour in [("actual", canvas.FAINT), ("forecast", canvas.COLOURS[0])]:
        ax.plot(backtest[name].to_numpy(), color=colour, label=name)
    ax.set_xlabel("step of the test period")
    ax.legend(frameon=False)
    return ax
