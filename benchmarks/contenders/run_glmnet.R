# glmnet at its defaults. Reads a job as harness.py does, and times itself.
suppressMessages({ library(glmnet); library(Matrix); library(jsonlite) })
folder <- commandArgs(TRUE)[1]
job <- fromJSON(file.path(folder, "job.json"))
read <- function(name, what = "double") {
  path <- file.path(folder, name)
  readBin(path, what, file.size(path) / if (what == "double") 8 else 4)
}
y <- read("y")
X <- if (job$sparse) {
  new("dgCMatrix", x = read("values"), i = read("indices", "integer"),
      p = read("indptr", "integer"), Dim = c(job$n, job$p))
} else {
  matrix(read("values"), job$n, job$p, byrow = TRUE)
}
# glmnet scales y, which changes the ridge share; this undoes it.
k <- job$l1_ratio + (1 - job$l1_ratio) * sqrt(mean((y - mean(y))^2))
lambda <- read("alphas") * k
fold <- read("fold", "integer") + 1
run <- if (job$task == "cv") {
  function() cv.glmnet(X, y, lambda = lambda, foldid = fold)$glmnet.fit
} else {
  function() glmnet(X, y, lambda = lambda, alpha = job$l1_ratio / k)
}
times <- c()
while (length(times) < 3 || (sum(times[-1]) < job$seconds && length(times) < 500)) {
  start <- Sys.time()
  fit <- run()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  if (length(times) > 1 && tail(times, 1) > job$slow) break
}
writeBin(as.vector(as.matrix(fit$beta)), file.path(folder, "coef"))
cat(min(times[-1]), "\n")
