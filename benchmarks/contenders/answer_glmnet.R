# cv.glmnet(relax = TRUE) under the one-standard-error rule, for a family and some files of doubles.
# The first column is y. It writes the seconds, the intercept and the slopes.
suppressMessages(library(glmnet))
for (file in commandArgs(TRUE)[-1]) {
  n_rows <- readBin(paste0(file, ".rows"), "integer")
  table <- matrix(readBin(file, "double", file.size(file) / 8), n_rows, byrow = TRUE)
  set.seed(1)
  seconds <- system.time(fit <- suppressWarnings(
    cv.glmnet(table[, -1], table[, 1], family = commandArgs(TRUE)[1], relax = TRUE)
  ))[["elapsed"]]
  writeBin(c(seconds, as.vector(coef(fit, s = "lambda.1se", gamma = "gamma.1se"))), paste0(file, ".fit"))
}
