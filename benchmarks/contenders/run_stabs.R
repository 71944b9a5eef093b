source("harness.R")
suppressMessages(library(stabs))
run <- function() {
  stabsel(X, y, fitfun = glmnet.lasso, cutoff = 0.75, PFER = 1, assumption = "none", papply = lapply)
}
main(run, function(fit) fit$max)
