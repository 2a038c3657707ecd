set.seed(1)
a <- matrix(rnorm(130 * 70), 130)
b <- matrix(rnorm(70 * 90), 70)
upper <- a[1:70, ] / 70 * upper.tri(diag(70)) + diag(70)
z <- a + 1i * a[130:1, ]
results <- list(a %*% b, crossprod(a), z %*% b, backsolve(upper, b))
options(matprod = "internal")
results[[4]] <- upper %*% results[[4]]
stopifnot(isTRUE(all.equal(results, list(a %*% b, t(a) %*% a, z %*% b, b), tolerance = 1e-13)))
