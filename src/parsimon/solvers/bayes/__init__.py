"""The Bayesian lasso: its sampler, and what the draws say."""
