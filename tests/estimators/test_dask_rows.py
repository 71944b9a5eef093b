"""A Dask frame's columns keep the same rows, whatever has been done to the frame."""

from contextlib import nullcontext
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose

import parsimon as ps

COLUMNS = ["a", "b", "flag"]
STEPS = {
    "read": lambda d: d,
    "filter": lambda d: d[d.key > 3],
    "merge": lambda d: d.merge(
        dd.from_pandas(pd.DataFrame({"key": range(40), "z": 1}), 8), on="key", broadcast=False
    ),
    "sort_values": lambda d: d.sort_values("key"),
    "set_index": lambda d: d.set_index("key"),
    "shuffle": lambda d: d.shuffle("key"),
}


def on_files(folder, n, extra=0):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(n, 2 + extra)), columns=["a", "b", *map(str, range(extra))]
    )
    eta = 3 * table.a - 2 * table.b
    noisy = eta + rng.logistic(size=n)
    more = pd.DataFrame(
        {
            "flag": rng.random(n) < 0.5,
            "key": rng.integers(40, size=n),
            "y": noisy,
            "w": rng.integers(4, size=n),
            "shift": -table.b,
            "site": rng.integers(4, size=n),
            "grade": pd.Categorical(np.where(noisy > 0, "high", "low"), ["low", "high"], True),
        }
    )
    table = pd.concat([table, more], axis=1)
    for k, rows in enumerate(np.array_split(np.arange(n), 8)):
        table.iloc[rows].to_parquet(folder / f"{k}.parquet")
    return dd.read_parquet(folder)


@pytest.fixture
def scheduler(request):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    cluster = partial(Client, n_workers=2, processes=False, silence_logs=50, **local)
    with cluster() if request.param == "cluster" else nullcontext():
        yield


@pytest.mark.parametrize(
    ("scheduler", "step"),
    [*(("threads", step) for step in STEPS), ("cluster", "merge"), ("cluster", "set_index")],
    indirect=["scheduler"],
)
def test_tall_frames_fit_and_score_as_in_memory(tmp_path, scheduler, step):
    def numbers(d):
        X = d[COLUMNS]
        linear = ps.Lasso(cv=4).fit(X, d.y, d.w, groups=d.site)  # A fold is a site.
        logistic = ps.LogisticLasso(0.02).fit(X, d.grade, offset=d["shift"])
        chances = np.sort(np.asarray(logistic.decision_function(X, d["shift"])))
        scores = linear.score(X, d.y, d.w), logistic.score(X, d.grade, offset=d["shift"])
        return np.concatenate([linear.coef_, linear.tuning_.score, logistic.coef_, scores, chances])

    frame = STEPS[step](on_files(tmp_path, 800))
    expected = numbers(frame.compute())
    assert_allclose(expected[:2], [3, -2], atol=0.3)
    assert_allclose(numbers(frame), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("scheduler", "step"),
    [("threads", "read"), ("threads", "shuffle"), ("cluster", "shuffle")],
    indirect=["scheduler"],
)
def test_wide_frames_with_a_bool_column_fit_as_in_memory(tmp_path, scheduler, step):
    frame = STEPS[step](on_files(tmp_path, 64, extra=70))
    names = [*COLUMNS, *map(str, range(70))]
    found, expected = (ps.Lasso(0.5).fit(d[names], d.y, d.w) for d in (frame, frame.compute()))
    assert expected.coef_[0] > 1
    assert_allclose(found.coef_, expected.coef_, atol=1e-6)


def test_select_keeps_the_rows_of_a_shuffled_frame(tmp_path):
    frame = on_files(tmp_path, 800).shuffle("key")[["a", "b", "y"]]
    rows = pd.DataFrame({"a": [1.0, 0.0], "b": [0.0, 1.0]})
    assert_allclose(ps.select(frame, "y").predict(rows), [3, -2], atol=0.3)


@pytest.mark.parametrize("scheduler", ["threads", "cluster"], indirect=True)
@pytest.mark.parametrize("step", ["merge", "shuffle"])
def test_rows_that_cannot_be_paired_are_refused(tmp_path, scheduler, step):
    frame = on_files(tmp_path, 800)
    mixed = STEPS[step](frame)
    for X, y in [
        (mixed[COLUMNS], mixed.y.compute()),
        (mixed[COLUMNS].compute(), mixed.y),
        (mixed[["a", "b"]].to_dask_array(), mixed.y.to_dask_array()),
    ]:
        with pytest.raises(ValueError, match="X and y do not come from the same shuffle"):
            ps.Lasso().fit(X, y)
    backward = frame.y.compute().iloc[::-1]
    for y in backward, dd.from_pandas(backward, 3, sort=False):
        with pytest.raises(ValueError, match="index of y has the labels of X in another order"):
            ps.Lasso().fit(frame[COLUMNS], y)


def test_text_and_masks_are_refused_in_chunks(tmp_path):
    frame = on_files(tmp_path, 80)
    with pytest.raises(ValueError, match="Column 'grade' of X holds text"):
        ps.Lasso().fit(frame[["a", "grade"]], frame.y)
    X = da.from_array(frame[["a", "b"]].compute().to_numpy(), (20, 2))
    with pytest.raises(ValueError, match="X has masked entries"):
        ps.Lasso().fit(da.ma.masked_greater(X, 1), frame.y)
