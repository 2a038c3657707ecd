# Principal components of expression levels, with more genes than samples.
scale <- as.numeric(commandArgs(TRUE))
set.seed(1)
levels <- matrix(rexp(2000 * 6000 * scale^2), 2000 * scale)
cat(sprintf("%.9g\n", sum(prcomp(log1p(levels), scale. = TRUE)$sdev[1:10])))
