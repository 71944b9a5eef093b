"""Saved models, and predicting with them."""

import io
import json
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import AUTO_MPG, TESTS, real_data

import parsimon as ps
from parsimon.estimators.registry import METHODS
from parsimon.runtime.files import replacing

STORED = TESTS / "saved/cars-v1.json"
CARS = pd.read_csv(AUTO_MPG)
BY_0_1_0 = json.loads((TESTS / "selection/predicted_by_0.1.0.json").read_text("utf-8"))


def by_hand(cars):
    origin = cars["origin"].map({"usa": 0, "europe": 2.11352, "japan": 2.2279})
    return -18.2342 - 0.00589965 * cars["weight"] + 0.7691 * cars["model_year"] + origin


@pytest.fixture
def predict(run):
    def predict(content, model=STORED, *options):
        status, out, error = run(content, *options, command=["predict", str(model)])
        return (pd.read_csv(io.StringIO(out)) if status == 0 else None), error

    return predict


def holds(new, old):
    """Whether all that was in the old is in the new, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


@pytest.mark.parametrize("file", sorted(STORED.parent.glob("*.json")), ids=lambda file: file.name)
def test_a_stored_model_opens_whole(file, tmp_path):
    ps.load(file).save(tmp_path / "again.json")
    stored, again = (json.loads(path.read_text()) for path in (file, tmp_path / "again.json"))
    assert again["format_version"] == 2
    assert holds(again, stored | {key: again[key] for key in ("format_version", "written_by")})
    assert ps.load(tmp_path / "again.json").answer == ps.load(file).answer
    assert stored["selected"][0] in ps.load(file).report()


def test_stored_models_predict_as_they_did():
    assert_allclose(ps.load(STORED).predict(CARS), by_hand(CARS), atol=1e-3)
    classes = ps.load(TESTS / "saved/classes-v1.json")
    assert (
        classes.predict(CARS) == np.where(CARS["origin"] == "usa", "usa", "the rest")
    ).mean() > 0.85
    error = ps.load(TESTS / "saved/products-v1.json").predict(CARS) - CARS["mpg"]
    assert error.std() < 3


@pytest.mark.filterwarnings("ignore:.*not seen before")
@pytest.mark.parametrize("model", BY_0_1_0["predictions"])
def test_format_1_predicts_awkward_rows_as_its_release_did(tmp_path, model):
    migrated = tmp_path / "m.json"
    ps.load(TESTS / "saved" / model).save(migrated)
    tables = {"frame": pd.read_csv(io.StringIO(BY_0_1_0["tables"]["commas"]))}
    for name, text in BY_0_1_0["tables"].items():
        tables[name] = tmp_path / f"{name}.csv"
        tables[name].write_text(text, "utf-8")
    for name, expected in BY_0_1_0["predictions"][model].items():
        for file in (TESTS / "saved" / model, migrated):
            assert ps.load(file).predict(tables[name]).tolist() == pytest.approx(expected)


def test_columns_match_by_name_and_every_row_keeps_its_place(predict):
    cars = CARS[["origin", "name", "model_year", "weight"]].sample(frac=1, random_state=0)
    found, _ = predict(cars.rename(columns={"weight": " Weight"}).to_csv(index=False))
    assert found["name"].tolist() == cars["name"].tolist()
    assert_allclose(found["prediction"], by_hand(cars), atol=1e-3)


def test_gaps_take_the_median_and_new_levels_the_base(predict):
    content = "weight,model_year,origin\nNA,80, JAPAN\n,,\n\n3000,80,mars\n\n"
    found, notes = predict(content)
    filled = {"weight": [2803.5, 2803.5, 3000], "model_year": [80, 76, 80]}
    expected = by_hand(pd.DataFrame(filled | {"origin": ["japan", "usa", "usa"]}))
    assert_allclose(found["prediction"], expected, atol=1e-3)
    assert found["row"].tolist() == [2, 3, 5]
    assert "'mars'" in notes
    with pytest.warns(UserWarning, match="'mars'"):
        ps.load(STORED).predict(pd.read_csv(io.StringIO(content)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("weight,origin\n1,usa\n", "no column 'model_year'"),
        ("weight,model_year,origin\nheavy,1,usa\n", "'heavy'"),
    ],
)
def test_a_missing_or_wrong_column_is_named(predict, content, cause):
    assert cause in predict(content)[1]


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"bolasso"}))
def test_every_method_saves_what_it_predicts(run, tmp_path, method):
    X, y = real_data("diabetes")
    X, y, file = X.iloc[:60, 2:5], y[:60], tmp_path / "m.json"
    options = "--target", "y", "--method", method, "--save", str(file)
    assert run(X.assign(y=y).to_csv(index=False), *options)[0] == 0
    assert_allclose(ps.load(file).predict(X), METHODS[method].make().fit(X, y).predict(X))


def test_products_are_saved_with_their_centres(run, tmp_path):
    cars, file = CARS[["mpg", "weight", "model_year"]], tmp_path / "m.json"
    options = "--target", "mpg", "--method", "stepwise", "--interactions", "--save", str(file)
    run(cars.to_csv(index=False), *options)
    model, X = ps.load(file), cars.iloc[:, 1:]
    assert "weight:model_year" in model.coefficients
    assert_allclose(
        model.predict(cars), ps.Stepwise(interactions=True).fit(X, cars["mpg"]).predict(X)
    )


def places(value, place=()):
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, item in list(items)[: 40 if isinstance(value, dict) else 5]:
        yield (*place, key)
        yield from places(item, (*place, key))


@pytest.mark.parametrize("name", ["cars-v1.json", "policies-v2.json"])
def test_any_value_of_the_wrong_kind_is_reported_as_damage(tmp_path, name):
    stored, file = json.loads(STORED.with_name(name).read_text()), tmp_path / "m.json"
    for *route, key in set(places(stored)) - {("format",), ("written_by",)}:
        part = damaged = deepcopy(stored)
        for step in route:
            part = part[step]
        part[key] = float("nan")
        file.write_text(json.dumps(damaged))
        with pytest.raises(ValueError, match="damaged"):
            ps.load(file)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:300], "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "{}", "no saved model"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 3'), "upgrade"),
        (lambda text: text.replace('"name": "weight"', '"name": "mass"'), "damaged: columns"),
    ],
)
def test_a_damaged_or_newer_file_is_explained(predict, tmp_path, change, cause):
    (tmp_path / "m.json").write_text(change(STORED.read_text()))
    assert cause in predict("a,b\n1,2\n", tmp_path / "m.json")[1]


def test_no_output_replaces_an_input_or_another_output(run, predict, tmp_path):
    (model := tmp_path / "m.json").write_text(STORED.read_text())
    assert "overwrite" in predict("a,b\n1,2\n", model, "--output", str(model))[1]
    for outputs in (["--save", tmp_path / "table.csv"], ["--save", model, "--report", model]):
        assert (
            "overwrite"
            in run("a,b\n1,2\n", "--target", "a", *map(str, outputs), command="select")[2]
        )
    assert model.read_text() == STORED.read_text()


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (file := tmp_path / "m.json").write_text("old")

    def write():
        with replacing(file) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")
