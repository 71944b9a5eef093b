# R's step by BIC.
source("harness.R")
table <- data.frame(y, X)
scope <- reformulate(colnames(X), "y")
first <- if (job$start == "full") scope else y ~ 1
main(
  function() step(lm(first, table), list(lower = ~1, upper = scope), direction = job$direction, k = log(job$n), trace = 0),
  function(fit) spread(coef(fit))
)
