# The whole LARS-lasso path. The package advises against its Gram matrix on wide data.
source("harness.R")
suppressMessages(library(lars))
main(function() lars(X, y, use.Gram = job$n > job$p), function(fit) tail(fit$beta, 1))
