# leaps: the best subset of every size, or forward selection.
source("harness.R")
library(leaps)
main(
  function() regsubsets(X, y, nvmax = job$size, method = if (job$task == "subsets") "exhaustive" else "forward"),
  function(fit) sapply(if (job$task == "subsets") 1:job$size else job$size, function(k) spread(coef(fit, k)))
)
