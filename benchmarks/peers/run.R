# Runs an R peer on one job: run.R PEER JOB FOLDER PERSONS ITEMS.
arguments <- commandArgs(TRUE)
peer <- arguments[1]; job <- arguments[2]; setwd(arguments[3]); size <- as.integer(arguments[4:5])
data <- matrix(readBin("data", "integer", prod(size), size = 1), size[1], byrow = TRUE)
data[data < 0] <- NA
colnames(data) <- paste0("Q", seq_len(size[2]))
suppressMessages(library(peer, character.only = TRUE))

keep <- function(name, values) writeLines(format(as.vector(t(values)), digits = 15), paste0(name, ".txt"))

timed <- function(call) {
  times <- c()
  while (!length(times) || (sum(times) < 10 && length(times) < 4)) {
    times <- c(times, system.time(result <- call())[["elapsed"]])
  }
  keep("seconds", median(if (length(times) > 1) times[-1] else times))
  result
}

if (peer == "psychotools") {
  keep("b", itempar(timed(function() raschmodel(data, hessian = FALSE)), vcov = FALSE))
} else if (peer == "TAM") {
  fit <- timed(function() tam.mml.2pl(data, verbose = FALSE, control = list(nodes = seq(-6, 6, length.out = 41))))
  keep("a", fit$item_irt$alpha); keep("b", fit$item_irt$beta)
} else if (job == "subscores") {
  each <- size[2] / 3
  factors <- paste0("F", 1:3, " = ", each * 0:2 + 1, "-", each * 1:3, collapse = "\n")
  model <- mirt.model(paste0(factors, "\nCOV = F1*F2*F3"))
  keep("theta", timed(function() fscores(mirt(data, model, verbose = FALSE), method = "EAP")))
} else {
  type <- c(`2pl` = "2PL", `3pl` = "3PL", grm = "graded")[[job]]
  found <- coef(timed(function() mirt(data, 1, type, verbose = FALSE)), IRTpars = TRUE, simplify = TRUE)$items
  keep("a", found[, "a"]); keep("b", found[, startsWith(colnames(found), "b")])
  if (job == "3pl") keep("c", found[, "g"])
}
