"""Memory maps and Dask give the answers of data in memory, without holding the data."""

import io
import json
import re
import socket
import threading
import time
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from oracles import AUTO_MPG, TESTS, draw, draw_glm, with_peak
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

import parsimon as ps
from parsimon.estimators import chunked
from parsimon.matrices import dask_columns
from parsimon.tables import pieces
from parsimon.tuning import folds

pytestmark = pytest.mark.filterwarnings("ignore:The best alpha is at an end")
ROWS = (7, 0, 293, 1, 199)
LEAST_SQUARES = [
    *(ps.Lasso(), ps.ElasticNet(), ps.Ridge(), ps.AdaptiveLasso(), ps.RelaxedLasso(), ps.MCP()),
    *(ps.SqrtLasso(), ps.Lars(), ps.L2Boost(), ps.Stepwise(), ps.PLS(), ps.PCR()),
]


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", processes=True, silence_logs=50, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def shifted(X, y):
    X[:, 1] += 1e7
    return X, y


def assert_same_fit(model, lazy, plain, **options):
    found, expected = clone(model).fit(*lazy, **options), clone(model).fit(*plain, **options)
    sd = np.std(plain[0], axis=0, dtype=float)
    assert_allclose(found.coef_ * sd, expected.coef_ * sd, atol=1e-7)
    if hasattr(expected, "tuning_"):
        assert_allclose(found.tuning_.score, expected.tuning_.score, rtol=1e-7)
    return found, expected


@pytest.mark.parametrize(
    "model",
    [
        *LEAST_SQUARES,
        ps.BestSubset(),
        ps.Dantzig(),
        ps.GroupLasso(feature_groups=np.arange(8) // 2),
    ],
    ids=repr,
)
def test_tall_chunks_give_the_same_fit(model):
    X, y = shifted(*draw(500, 8))
    assert_same_fit(model, (da.from_array(X, (ROWS, 8)), da.from_array(y, 130)), (X, y))


@pytest.mark.parametrize("model", [ps.Lasso(), ps.ElasticNet(), ps.Stepwise(), ps.PLS()], ids=repr)
def test_one_pass_serves_every_fold(model):
    (X, y), reads = draw(500, 8), []
    counted = da.from_array(X, (100, 8)).map_blocks(lambda x: reads.append(1) or x, meta=X[:0])
    model.fit(counted, y)
    assert len(reads) == 5


def test_frames_weights_groups_and_split_columns():
    X, y = draw(500, 8)
    frame, weights = pd.DataFrame(X).add_prefix("c").assign(y=y), np.arange(500) % 3
    lazy = dd.from_pandas(frame, npartitions=3)
    found, _ = assert_same_fit(
        ps.Lasso(), (lazy.drop(columns="y"), lazy["y"], weights), (X, y, weights)
    )
    assert found.selected_[0] == "c0"
    split = da.from_array(X, (170, 3))
    assert_same_fit(ps.Lasso(), (split, y), (X, y), groups=np.arange(500) % 23)
    keeps = da.from_array(weights > 0, 170)
    assert_same_fit(ps.Lasso(), (split[keeps], y[weights > 0]), (X[weights > 0], y[weights > 0]))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_folds_agree_where_the_shuffle_repeats(monkeypatch, family):
    monkeypatch.setattr(folds, "PERIOD", 101)
    X, y = draw(500, 8)
    y = y if family == "gaussian" else y > np.median(y)
    model = ps.Lasso(alphas=[0.2, 0.02], cv=3, family=family)
    assert_same_fit(model, (da.from_array(X, (ROWS, 8)), y), (X, y))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(
    "make",
    [
        partial(ps.Lasso, cv=2),
        partial(ps.ElasticNet, 0.01, penalty_factor=np.arange(8) / 4),
        partial(ps.RelaxedLasso, 0.05, phi=0.3),
        partial(ps.Ridge, 0.1, fit_intercept=False),
    ],
    ids=lambda make: make.func.__name__,
)
def test_classes_and_counts_give_the_same_fit(family, make):
    X, y = draw_glm(500, 8, family)
    X[:, 1] += 1e7 * (make.func is not ps.Ridge)
    options = {"sample_weight": np.arange(500) % 3, "offset": np.sin(np.arange(500)) - 2}
    found, expected = assert_same_fit(
        make(family=family), (da.from_array(X, (ROWS, 8)), y), (X, y), **options
    )
    lazily = found.linear_predictor(da.from_array(X, 99), options["offset"]).compute()
    assert_allclose(lazily, expected.linear_predictor(X, options["offset"]), atol=1e-6)


def test_a_logistic_path_takes_few_passes():
    (X, y), reads = draw_glm(2000, 8, "binomial"), []
    counted = da.from_array(X, -1).map_blocks(lambda x: reads.append(1) or x, meta=X[:0])
    path = ps.lasso_path(counted, y, family="binomial")
    assert (len(path), path.converged) == (100, True)
    assert len(reads) <= 20


@pytest.mark.parametrize("model", [*LEAST_SQUARES, ps.LogisticLasso()], ids=repr)
def test_wide_chunks_give_the_same_fit(model):
    X, y = shifted(*draw(30, 1500))
    y, model = y > np.median(y) if isinstance(model, ps.LogisticLasso) else y, clone(model)
    model.set_params(cv=None if isinstance(model, ps.Ridge | ps.SqrtLasso | ps.Stepwise) else 2)
    assert_same_fit(model, (da.from_array(X, (30, (1, 600, 899))), y), (X, y))


@pytest.mark.parametrize("scaling", [{}, {"standardize": False}, {"fit_intercept": False}], ids=str)
def test_wide_chunks_are_standardized_once_for_all_products(monkeypatch, scaling):
    widths = []

    class Counted(dask_columns.DenseMatrix):
        def __init__(self, X, *given):
            widths.append(X.shape[1])
            super().__init__(X, *given)

    monkeypatch.setattr(dask_columns, "DenseMatrix", Counted)
    X, y = draw(30, 1500)
    X[:, 1], X[:, 2], weights = 5.0, X[:, 2] + 3, np.arange(30) % 3
    lazy = da.from_array(X, (30, (701, 0, 799)))
    found, expected = (ps.lasso_path(A, y, sample_weight=weights, **scaling) for A in (lazy, X))
    assert_allclose(found.coef, expected.coef, atol=1e-7)
    assert widths.count(701) == widths.count(799) == 1


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_wide_chunks_give_the_same_intervals(family):
    X, y = draw_glm(40, 60, family)
    found, expected = (ps.intervals(A, y, family=family) for A in (da.from_array(X, -1), X))
    assert np.isfinite(expected.to_numpy()).all()
    assert_allclose(found, expected, atol=1e-6)


def test_predictions_and_transforms_stay_lazy():
    X, y = draw(500, 8)
    frame, labels = pd.DataFrame(X).add_prefix("c"), np.where(y > np.median(y), "b", "a")
    for plain, lazy in [
        (X, da.from_array(X, (130, 3))),
        (frame, dd.from_pandas(frame, npartitions=3)),
    ]:
        for model, target in [(ps.LogisticLasso(0.1), labels), (ps.PLS(2), y), (ps.Lasso(1e9), y)]:
            model.fit(plain, target)
            names = ["predict", "predict_proba", "transform"][
                : 1 if isinstance(model, ps.Lasso) else 3
            ]
            for method in (getattr(model, name) for name in names if hasattr(model, name)):
                found, expected = np.asarray(method(lazy).compute()), method(plain)
                (assert_allclose if expected.dtype == float else assert_array_equal)(
                    found, expected
                )
    with pytest.raises(ValueError, match="order"):
        model.predict(lazy[list(frame.columns[::-1])])


@pytest.mark.parametrize(
    "job",
    [
        ps.Bolasso().fit,
        ps.LPP().fit,
        ps.Stepwise(interactions=True).fit,
        ps.Lasso(cv=TimeSeriesSplit()).fit,
        ps.LogisticLasso(criterion="auc").fit,
        ps.compare,
        ps.drop_test,
        ps.forest_importance,
        lambda X, y: ps.ADL().fit(X, y),
        lambda X, y: ps.reduce(X),
        lambda X, y: ps.BayesianLasso().fit(da.tile(X[:20], (1, 200)), y[:20]),
    ],
)
def test_what_needs_the_rows_says_so(job):
    X, y = draw(500, 8)
    with pytest.raises(ValueError, match="in memory"):
        job(da.from_array(X, (100, 8)), 1.0 * (y > np.median(y)))


@pytest.mark.parametrize("shape", [(500, 8), (30, 1500)])
def test_a_cluster_gives_the_same_fit_and_names_a_nan(client, shape):
    X, y = shifted(*draw(*shape))
    assert_same_fit(ps.Lasso(cv=2), (da.from_array(X, (170, 700)), y), (X, y))
    X[17, 3] = np.nan
    with pytest.raises(ValueError, match="Input X contains NaN"):
        ps.Lasso().fit(da.from_array(X, (170, 700)), y)


def test_a_worker_killed_in_mid_fit_changes_nothing(client, cluster):
    X, y = shifted(*draw(500, 8))
    victim, before = next(iter(cluster.workers.values())), set(client.nthreads())

    def slowly(block):
        time.sleep(0.1)
        return block

    threading.Timer(0.7, psutil.Process(victim.pid).kill).start()
    assert_same_fit(
        ps.Lasso(), (da.from_array(X, (20, 8)).map_blocks(slowly, meta=X[:0]), y), (X, y)
    )
    assert before - set(client.nthreads())
    client.wait_for_workers(2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("shape", "model"),
    [
        ((60_000, 100), ps.Lasso(n_jobs=1)),
        ((60_000, 100), ps.LogisticLasso(0.05, n_jobs=1)),
        ((400, 15_000), ps.Lasso(1.5, n_jobs=1)),
    ],
    ids=str,
)
def test_a_memory_map_is_never_copied_whole(tmp_path, monkeypatch, dtype, order, shape, model):
    monkeypatch.setattr(chunked, "_LARGE_MAP", 0)
    X = np.random.default_rng(0).integers(9, size=(shape[0], shape[1] + 1))
    y = X[:, :3] @ [2, -1, 1] + np.random.default_rng(1).standard_normal(shape[0])
    y = y > 8 if isinstance(model, ps.LogisticLasso) else y
    np.save(tmp_path / "X.npy", X.astype(dtype, order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")[:, :-1]
    found, expected = assert_same_fit(model, (mapped, y), (X[:, :-1], y))
    predicted, peak = with_peak(lambda: found.fit(mapped, y).linear_predictor(mapped))
    assert peak < 3 * mapped.size
    assert_allclose(predicted, expected.linear_predictor(X[:, :-1]), atol=1e-6)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4_000)


def messy_cars():
    cars = pd.read_csv(AUTO_MPG)
    cars["name"] = cars["name"].str.replace(" ", "\n", n=1)
    cars.loc[300, "mpg"], cars.loc[390, "origin"], cars.loc[200, "origin"] = np.nan, "mars", " USA"
    return "Cars\n" + cars.to_csv(index=False, sep=";", decimal=",") + "Source: a survey\n"


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("fit", ["--target", "mpg"]),
        ("fit", ["--target", "mpg", "--method", "stepwise"]),
        ("fit", ["--target", "origin", "--positive", "usa", "--alpha", "0.01"]),
        ("select", ["--target", "mpg"]),
        (
            "select",
            [
                "--target",
                "origin",
                "--positive",
                "usa",
                "--ignore",
                "mpg",
                "--ignore",
                "horsepower",
            ],
        ),
    ],
)
def test_a_streamed_file_gives_the_same_model(run, command, options):
    whole, streamed = (
        json.loads(run(messy_cars(), *options, "--json", how, command=command)[1])
        for how in ("--no-stream", "--stream")
    )
    assert streamed["notes"][1:] == whole["notes"]
    assert streamed["coefficients"] == pytest.approx(whole["coefficients"], rel=1e-6)
    found, expected = streamed["held_out"], whole["held_out"]
    if whole["family"] == "gaussian":
        assert found["rmse"] == pytest.approx(expected["rmse"], rel=0.02)
    else:  # A streamed fit to classes may be tested on fewer folds.
        assert found["deviance"] == pytest.approx(expected["deviance"], abs=2 * found["se"])
        assert found["deviance"] < 0.6 * found["baseline_deviance"]


@pytest.mark.usefixtures("small_pieces")
def test_streamed_predictions_keep_their_rows(run):
    command = ["predict", str(TESTS / "saved/cars-v1.json")]
    (_, whole, remarks), (_, streamed, notes) = (
        run(messy_cars(), how, command=command) for how in ("--no-stream", "--stream")
    )
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(text)) for text in (whole, streamed)))
    assert "as a footer" in notes
    assert notes.splitlines()[-1] == remarks.splitlines()[0]


@pytest.mark.usefixtures("small_pieces")
def test_streamed_predictions_have_their_notes_in_the_order_of_the_rows(run):
    cars = pd.read_csv(AUTO_MPG).assign(origin="mars").to_csv(index=False)
    notes = run(cars, "--stream", command=["predict", str(TESTS / "saved/cars-v1.json")])[2]
    rows = [int(row) for row in re.findall(r"From row (\d+)", notes)]
    assert rows == sorted(rows)
    assert rows[0] == 2 < 100 < rows[-1]


def test_a_streamed_file_has_no_sheets(run):
    error = run(AUTO_MPG.read_text(), "--target", "mpg", "--stream", "--sheet", "cars")[2]
    assert "--sheet is for workbooks" in error


@pytest.mark.usefixtures("small_pieces")
def test_a_stray_word_in_a_late_piece_is_named(run):
    cars = pd.read_csv(AUTO_MPG).astype(object)
    cars.loc[350, "weight"] = "heavy"
    assert "row 352 has 'heavy'" in run(cars.to_csv(index=False), "--target", "mpg", "--stream")[2]


def test_a_folder_of_parquet_files_on_the_users_cluster(run, cluster, tmp_path):
    cars = pd.read_csv(AUTO_MPG)
    cars.to_parquet(tmp_path / "cars", partition_cols=["origin"], index=False)
    options = "--target", "mpg", "--json", "--scheduler", cluster.scheduler_address
    answer = json.loads(run(tmp_path / "cars", *options, command="select")[1])
    assert answer["coefficients"] == pytest.approx(ps.select(cars, "mpg").coefficients.to_dict())


def test_a_folder_can_be_read_whole(run, tmp_path):
    cars, folder = pd.read_csv(AUTO_MPG), tmp_path / "cars"
    cars.to_parquet(folder, partition_cols=["origin"], index=False)
    options = "--target", "mpg", "--alpha", "0.1", "--json", "--no-stream"
    found, expected = (json.loads(run(table, *options)[1]) for table in (folder, AUTO_MPG))
    assert sorted(found["notes"]) == sorted(expected["notes"])
    assert found["coefficients"] == pytest.approx(expected["coefficients"])
    cars.to_parquet(folder / "origin=usa/more.parquet", index=False)
    cars.drop(columns="weight").to_parquet(folder / "origin=usa/fewer.parquet", index=False)
    assert "'weight' is missing from a part" in run(folder, *options)[2]


@pytest.mark.parametrize("names", [{}, {"weight": 4, "mpg": " mpg"}], ids=str)
def test_a_dask_frame_can_be_selected_from(names):
    cars = pd.read_csv(AUTO_MPG).rename(columns=names)
    found, expected = (
        ps.select(table, "mpg") for table in (dd.from_pandas(cars, npartitions=3), cars)
    )
    assert found.selected == expected.selected
    assert_allclose(found.coefficients, expected.coefficients, rtol=1e-6)


def test_an_unreachable_scheduler_is_named(run, monkeypatch):
    monkeypatch.setattr("parsimon.cli.cluster._CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        status, _, error = run(AUTO_MPG.read_text(), "--target", "mpg", "--scheduler", address)
    assert (status, f"Cannot reach a Dask scheduler at {address}" in error) == (1, True)
