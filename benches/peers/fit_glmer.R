# Fit one random-effects model with lme4's glmer and print the result as one JSON line.
#
# usage: fit_glmer.R FILE FORMULA FAMILY POINTS

suppressPackageStartupMessages(library(lme4))

args <- commandArgs(trailingOnly = TRUE)
data <- read.csv(args[1])
fit <- function() glmer(as.formula(args[2]), data, family = args[3], nAGQ = as.integer(args[4]))

# The earliest call also loads code, so a quick fit is timed again.
seconds <- system.time(model <- fit())[["elapsed"]]
if (seconds < 5) seconds <- median(replicate(5, system.time(fit())[["elapsed"]]))

plain <- function(names) sub("(Intercept)", "intercept", names, fixed = TRUE)
spreads <- as.data.frame(VarCorr(model))
labels <- ifelse(
  is.na(spreads$var2),
  paste0("sd.", spreads$var1),
  paste0("corr.", spreads$var2, ".", spreads$var1)
)
estimates <- setNames(c(fixef(model), spreads$sdcor), plain(c(names(fixef(model)), labels)))
result <- list(
  version = as.character(packageVersion("lme4")),
  seconds = seconds,
  log_likelihood = as.numeric(logLik(model)),
  converged = model@optinfo$conv$opt == 0,
  estimates = as.list(estimates)
)
cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA), "\n", sep = "")
