# Prints the seconds that 16 forked workers take over products, solves, eigen and svd.
seconds <- function(n, calls, f) {
  work <- function(worker) {
    x <- matrix(runif(n * n), n)
    for (call in seq_len(calls)) {
      x[1, 1] <- call
      f(x)
    }
  }
  system.time(parallel::mclapply(1:16, work, mc.cores = 16))[["elapsed"]]
}
cat("mclapply:", seconds(600, 80, function(x) x %*% x), seconds(400, 100, solve),
    seconds(400, 20, function(x) eigen(x, TRUE)), seconds(400, 15, svd), "\n")
