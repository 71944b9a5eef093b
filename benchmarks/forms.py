"""What the form of the input costs: each time over that for a plain C-ordered array."""

import numpy as np
import pandas as pd

import parsimon as ps
from benchmarks.beside import seconds
from benchmarks.workloads import Workload

SHAPES = {
    "300 x 30": Workload(300, 30, serial=0.95),
    "150 x 12,000": Workload(150, 12_000, serial=0.95),
    "60,000 x 120": Workload(60_000, 120, serial=0.95),
}
FORMS = {
    "Fortran": lambda X, y: (np.asfortranarray(X), y),
    "float32": lambda X, y: (X.astype(np.float32), y),
    "Frame": lambda X, y: (pd.DataFrame(X).add_prefix("x"), y),
    "Weights": lambda X, y: (X, y, 1.0 + np.arange(y.size) % 3),
}


def fit(*data):
    return seconds(lambda: ps.Lasso().fit(*data))


if __name__ == "__main__":
    print(
        f"| Lasso with CV, AR(1) 0.95 | Plain, ms | {' | '.join(FORMS)} |\n|---" + "|--:" * 5 + "|"
    )
    for name, workload in SHAPES.items():
        plain = fit(*(data := workload.draw(seed=1)))
        ratios = (f"{fit(*form(*data)) / plain:.1f}x" for form in FORMS.values())
        print(f"| {name} | {plain * 1e3:.1f} | {' | '.join(ratios)} |", flush=True)
