"""ikpls: its fast cross-validation and then a fit, by the better algorithm for the shape."""

from contextlib import redirect_stdout
from io import StringIO

import numpy as np
from harness import main
from ikpls import numpy as plain
from ikpls.fast_cross_validation import numpy as fast


def error(truth, predicted):
    return ((predicted - truth) ** 2).mean(axis=(1, 2))


def pls(job, threads):
    fold, is_tall = np.empty(job.n, int), job.n > job.p
    for k, (_, test) in enumerate(job.splits):
        fold[test] = k
    tester = fast.PLS(algorithm=2) if is_tall else plain.PLS(algorithm=1)
    with redirect_stdout(StringIO()):
        errors = tester.cross_validate(job.X, job.y, 20, fold, error, n_jobs=threads, verbose=0)
    model = plain.PLS(algorithm=1)
    model.fit(job.X, job.y, 20)
    assert len(errors) == 10
    return lambda: model.B[9].T / job.X.std(axis=0) * job.y.std()


main(globals())
