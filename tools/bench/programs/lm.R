# Prints the seconds in each of five fits of 20000 x 500, nearly all of which are in dqrls.
x <- matrix(rnorm(20000 * 500), 20000)
y <- rnorm(20000)
cat("lm.fit:", replicate(5, system.time(.lm.fit(x, y))[["elapsed"]]), "\n")
