# Componentwise boosting, through the matrix interface, which is the faster one.
source("harness.R")
suppressMessages(library(mboost))
main(
  function() glmboost(cbind(one = 1, X), y, control = boost_control(mstop = job$n_steps)),
  function(fit) spread(coef(fit))
)
