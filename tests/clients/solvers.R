set.seed(1)
options(matprod = "internal")
n <- 90
a <- matrix(rnorm(n * n), n) + 20 * diag(n)
s <- t(a) %*% a
near <- function(x, y) stopifnot(max(abs(x - y)) < 1e-12 * max(abs(y)))
near(a %*% solve(a, s), s)
near(a %*% solve(a), diag(n))
near(t(chol(s)) %*% chol(s), s)
near(chol2inv(chol(s)) %*% s, diag(n))
e <- eigen(s, symmetric = TRUE)
near(e$vectors %*% (e$values * t(e$vectors)), s)
d <- svd(a[, 1:50])
near(d$u %*% (d$d * t(d$v)), a[, 1:50])
