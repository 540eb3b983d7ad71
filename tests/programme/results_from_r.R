# Makes results_from_r.json from the simulated files beside it. Run it in this folder, with mirt, sirt and jsonlite.
suppressMessages({library(mirt); library(sirt); library(jsonlite)})
out <- list(made_with = paste(R.version.string, "mirt", packageVersion("mirt"), "sirt", packageVersion("sirt")))

# Mantel-Haenszel from base R. The match leaves out item 3, which has DIF, except when it is the item studied.
d <- read.csv("binary.csv"); x <- as.matrix(d[, grep("^Q", names(d))])
out$dif <- t(sapply(seq_len(ncol(x)), function(i) {
  match <- rowSums(x[, union(setdiff(seq_len(ncol(x)), 3), i)])
  kept <- match %in% as.integer(names(which(table(match) > 1)))
  test <- mantelhaen.test(table(d$group[kept], 1 - x[kept, i], match[kept]))
  c(-2.35 * log(test$estimate), 2.35 * diff(log(test$conf.int)) / (2 * qnorm(0.975)), test$statistic, p = test$p.value)
}))
out$dif_adjusted <- p.adjust(out$dif[, "p"], "BH")

rmsd <- function(x, type) {
  fit <- mirt(x, 1, type, verbose = FALSE, TOL = 1e-7, quadpts = 81)
  CDM::IRT.RMSD(fit)$RMSD[, 2]
}
out$rmsd_2pl <- rmsd(x, "2PL")
p <- read.csv("graded.csv"); y <- as.matrix(p[, grep("^Q", names(p))])
out$rmsd_grm <- rmsd(y, "graded")

# Linking on a N(0, 1) population over 25 nodes, from sirt.
old <- read.csv("old.csv"); new <- read.csv("new.csv"); theta <- seq(-4, 4, length.out = 25)
pars <- data.frame(a1 = old$a, b1 = old$b, a2 = new$a, b2 = new$b)
for (type in c("Hae", "SL")) {
  out[[type]] <- linking_2groups(pars, type, Theta = theta, wgt = dnorm(theta) / sum(dnorm(theta)))$par
}
stretch <- sd(old$b) / sd(new$b)
out$mean_sigma <- c(mean(old$b) - stretch * mean(new$b), stretch)
writeLines(toJSON(out, digits = 8, auto_unbox = TRUE), "results_from_r.json")
