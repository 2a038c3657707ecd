# A linear model with a factor of many levels.
scale <- as.numeric(commandArgs(TRUE))
set.seed(1)
n <- 20000 * scale
data <- data.frame(matrix(rnorm(n * 300 * scale), n), group = factor(sample(200 * scale, n, TRUE)))
data$y <- data$X1 + as.integer(data$group) / 100 + rnorm(n)
cat(sprintf("%.9g\n", summary(lm(y ~ ., data))$r.squared))
