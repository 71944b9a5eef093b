"""glum at its defaults, with the penalty on standardized columns."""

from glum import GeneralizedLinearRegressor, TweedieDistribution
from harness import main


def path(job, threads):
    model = GeneralizedLinearRegressor(
        family=TweedieDistribution(job.power),
        link="log",
        alpha=job.alphas.tolist(),
        alpha_search=True,
        l1_ratio=1,
        scale_predictors=True,
    )
    return model.fit(job.X, job.y).coef_path_


main(globals())
