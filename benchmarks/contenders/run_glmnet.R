# glmnet at its defaults.
source("harness.R")
suppressMessages(library(glmnet))
# glmnet scales y, which changes the ridge share; this undoes it.
k <- job$l1_ratio + (1 - job$l1_ratio) * sqrt(mean((y - mean(y))^2))
lambda <- read("alphas") * k
fold <- read("fold", "integer") + 1
family <- switch(job$family,
  gamma = Gamma("log"),
  tweedie = statmod::tweedie(job$power, link.power = 0),
  job$family
)
relax <- startsWith(job$task, "relaxed")
run <- if (endsWith(job$task, "cv")) {
  function() cv.glmnet(X, y, lambda = lambda, foldid = fold, family = family, relax = relax)$glmnet.fit
} else if (job$task == "bootstrap") {
  function() {
    for (k in 1:128) {
      rows <- sample(job$n, replace = TRUE)
      fit <- glmnet(X[rows, ], y[rows], lambda = lambda)
    }
    fit
  }
} else {
  function() glmnet(X, y, lambda = lambda, alpha = job$l1_ratio / k, family = family, relax = relax)
}
main(run, function(fit) as.matrix(fit$beta))
