"""Each family through the commands."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import parsimon as ps
from parsimon.families import Gamma, Huber, NegativeBinomial, Tweedie

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((200, 4)), columns=list("abcd"))
TABLE = X.assign(y=1 + RNG.negative_binomial(3, 3 / (3 + np.exp(2 + X["a"] / 2))))


@pytest.mark.parametrize(
    ("flags", "family"),
    [
        ("gamma", Gamma()),
        ("tweedie --power 1.2", Tweedie(1.2)),
        ("negative-binomial --theta 2", NegativeBinomial(2)),
        ("negative_binomial", NegativeBinomial()),
        ("huber --delta 3", Huber(3)),
        ("huber", Huber()),
    ],
)
def test_fit_saves_the_model_of_the_estimator(run, tmp_path, flags, family):
    file = tmp_path / "model.json"
    flags = f"--target y --alpha 0.05 --family {flags}".split()
    status, printed, _ = run(TABLE.to_csv(index=False), *flags, "--save", str(file))
    model = ps.Lasso(0.05, family=family).fit(X, TABLE["y"])
    assert status == 0
    assert_allclose(ps.load(file).predict(X), model.predict(X))
    assert ("from a pilot fit" in printed) == family.needs_pilot
    for name, value in vars(model.family_).items():
        assert json.loads(file.read_text("utf-8"))[name] == pytest.approx(value)


@pytest.mark.parametrize(
    ("command", "flags", "message"),
    [
        ("fit", "--target y --theta 2", "--theta applies only to --family negative-binomial"),
        ("fit", "--target y --family tweedie --power 3", "between 1 and 2"),
        ("fit", "--target a --family gamma", "the target 'a' must be positive"),
        ("select", "--target y --family huber", "does not estimate the parameter"),
    ],
)
def test_a_family_that_does_not_suit_is_refused(run, command, flags, message):
    status, _, error = run(TABLE.to_csv(index=False), *flags.split(), command=command)
    assert status != 0
    assert message in error


@pytest.mark.parametrize("family", [Gamma(), Tweedie(1.3), NegativeBinomial(3), Huber(5)], ids=str)
def test_select_gives_the_unpenalized_fit_of_its_columns(family):
    answer = ps.select(TABLE, "y", family=family)
    assert answer.selected == ["a"]
    plain = ps.Lasso(0, family=family).fit(X[["a"]], TABLE["y"])
    assert_allclose(answer.predict(X), plain.predict(X[["a"]]), rtol=1e-6)
    assert family.effect.capitalize() in answer.report()
