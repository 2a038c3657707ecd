# Saves what lm, glm and qr give, with aliased columns among others, or compares it with a saved file.
set.seed(1)
options(matprod = "internal")
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[1])
p <- n %/% 5
x <- matrix(rnorm(n * p), n)
x[, 3] <- x[, 1] - 2 * x[, 2]
x[, 6] <- 0
x[, 7] <- x[, 5] + 1e-9 * rnorm(n)
x[, 8] <- 1e-12 * (x[, 4] + 1e-3 * rnorm(n))
y <- rnorm(n)
group <- factor(rep(1:4, length.out = n))
half <- group %in% 1:2

# What lies past the rank is rounding noise.
parts <- function(q) {
  kept <- seq_len(q$rank)
  list(q$rank, q$pivot, q$qr[, kept], q$qr[kept, ], q$qraux[kept[kept < nrow(q$qr)]])
}
fit <- lm(y ~ x + group + half)
many <- lm(cbind(y, y^2) ~ x[, 1:4])
counts <- glm(rpois(n, 2) ~ x[, 1:6] + group, family = poisson)
q <- qr(x)
square <- x[1:p, 9:p][1:(p - 8), ]
found <- list(
  parts(fit$qr), coef(fit), resid(fit), effects(fit), coef(summary(fit)), hatvalues(fit),
  anova(fit)[["Sum Sq"]], coef(many), resid(many), coef(counts), deviance(counts),
  parts(q), qr.coef(q, y), qr.fitted(q, y), qr.X(q), qr.solve(square), parts(qr(x[1:6, ])),
  parts(qr(x[1:9, c(1, 1, 1, 2, 2, 1, 2, 2, 1, 1, 6)])), qr(diag(5))[c("qr", "qraux")],
  parts(qr(x[, 1:2], tol = 0)), lm.fit(x[, 6, drop = FALSE], y)[c("rank", "residuals")],
  qr(x[, -(3:8)], LAPACK = TRUE)[c("qr", "pivot")], rcond(square), sort(Mod(eigen(square)$values)),
  prcomp(t(x))$sdev[1:(p - 6)]
)
stopifnot(sum(is.na(coef(fit))) == 4)
if (file.exists(arguments[2])) {
  stopifnot(all.equal(readRDS(arguments[2]), found, tolerance = 1e-9))
} else {
  saveRDS(found, arguments[2])
}
