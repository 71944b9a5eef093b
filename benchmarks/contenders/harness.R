# What every R contender shares. It reads a job as harness.py does, and times itself.
suppressMessages({ library(Matrix); library(jsonlite) })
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
  matrix(read("values"), job$n, job$p, byrow = TRUE, dimnames = list(NULL, paste0("x", 1:job$p)))
}

# Time run(), and write the slopes that answer() takes from its result, a model after another.
main <- function(run, answer) {
  times <- c()
  while (length(times) < 3 || (sum(times[-1]) < job$seconds && length(times) < 500)) {
    start <- Sys.time()
    fit <- run()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    if (tail(times, 1) > job$slow * if (length(times) > 1) 1 else 3) break
  }
  writeBin(as.vector(answer(fit)), file.path(folder, "coef"))
  cat(min(times), "\n")
}

# Named slopes as a vector over all columns.
spread <- function(named) {
  slopes <- unname(named[colnames(X)])
  ifelse(is.na(slopes), 0, slopes)
}
