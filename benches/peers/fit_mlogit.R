# Fit one mixed logit or probit case with mlogit and print the result as one JSON line.

suppressPackageStartupMessages(library(mlogit))

DISTRIBUTIONS <- c(normal = "n", lognormal = "ln", uniform = "u", triangular = "t")
EXIT_USAGE <- 2L
EXIT_UNSUPPORTED <- 3L
# mlogit's stop codes: 1 is a small gradient, 2 a small change in the log likelihood.
CONVERGED_CODES <- c(1L, 2L)

fail <- function(text, status) {
  message(text)
  quit(status = status)
}

script_folder <- function() {
  flag <- grep("^--file=", commandArgs(), value = TRUE)[1]
  # Rscript passes a space in the path as ~+~.
  dirname(normalizePath(gsub("~+~", " ", sub("^--file=", "", flag), fixed = TRUE)))
}

# The case's spec, with its data path resolved.
load_spec <- function(case) {
  cases <- jsonlite::fromJSON(file.path(script_folder(), "cases.json"))
  if (case %in% names(cases)) {
    folder <- Sys.getenv("SIMLIK_REFERENCE_DIR")
    spec <- cases[[case]]
  } else if (file_test("-f", case)) {
    spec <- jsonlite::fromJSON(case)
    folder <- dirname(case)
  } else {
    fail(paste(case, "is neither a spec file nor one of:", toString(names(cases))), 1L)
  }
  if (!startsWith(spec$data, "/")) spec$data <- file.path(folder, spec$data)
  spec
}

load_data <- function(spec) {
  data <- read.csv(spec$data)
  for (column in names(spec$dummies)) {
    for (level in spec$dummies[[column]]) {
      data[[paste0(column, "_", level)]] <- as.numeric(data[[column]] == level)
    }
  }
  # mlogit takes an alternative without a row as unavailable.
  if (!is.null(spec$availability)) data <- data[data[[spec$availability]] == 1, ]
  data$id <- match(data$id, unique(data$id))
  data$choice <- data$choice == 1
  # A probit's errors are differences from the first level.
  if (!is.null(spec$alternatives)) data$alt <- factor(data$alt, levels = spec$alternatives)
  dfidx::dfidx(data, idx = list(c("situation", "id"), "alt"), choice = "choice")
}

mixing_arguments <- function(spec) {
  random <- unlist(spec$random)[intersect(spec$variables, names(spec$random))]
  list(
    rpar = setNames(DISTRIBUTIONS[random], names(random)),
    halton = NA,
    panel = isTRUE(spec$panel),
    correlation = isTRUE(spec$correlated)
  )
}

fit_arguments <- function(spec, data, draws) {
  defaults <- list(
    formula = as.formula(paste("choice ~", paste(spec$variables, collapse = " + "), "| 0")),
    data = data,
    R = draws
  )
  # mlogit's probit takes pseudo-random draws, whatever `halton` says.
  defaults <- c(defaults, if (isTRUE(spec$probit)) list(probit = TRUE) else mixing_arguments(spec))
  defaults$start <- spec[["start"]]
  modifyList(defaults, as.list(spec$mlogit))
}

# Estimates and standard errors; a correlated fit also gets the implied standard deviations.
coefficient_table <- function(model, correlated) {
  table <- cbind(coef(model), sqrt(diag(vcov(model))))
  if (correlated) {
    implied <- summary(vcov(model, what = "rpar", type = "cor"))
    table <- rbind(table, implied[startsWith(rownames(implied), "sd."), 1:2])
  }
  is_sd <- startsWith(rownames(table), "sd.")
  table[is_sd, 1] <- abs(table[is_sd, 1])
  table
}

# Renames mlogit's <column>.<row> to chol.<row>.<column>, and makes the diagonal positive.
with_cholesky_names <- function(table, alternatives) {
  for (column in alternatives[-1]) {
    own <- match(paste(column, alternatives, sep = "."), rownames(table))
    diagonal <- own[alternatives == column]
    at <- own[!is.na(own)]
    if (!is.na(diagonal) && table[diagonal, 1] < 0) table[at, 1] <- -table[at, 1]
    rownames(table)[at] <- paste("chol", alternatives[!is.na(own)], column, sep = ".")
  }
  table
}

# Peak resident memory of the whole process in MiB (Linux only).
peak_mb <- function() {
  line <- grep("^VmHWM:", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) / 1024
}

main <- function(args) {
  if (length(args) != 2L || !grepl("^[1-9][0-9]*$", args[2])) {
    fail("usage: fit_mlogit.R CASE DRAWS", EXIT_USAGE)
  }
  draws <- as.integer(args[2])
  spec <- load_spec(args[1])
  if (!is.null(spec$wtp_price)) fail("mlogit has no willingness-to-pay space", EXIT_UNSUPPORTED)
  if (isTRUE(spec$probit) && length(spec$random) > 0L) {
    fail("mlogit's probit has no random coefficients", EXIT_UNSUPPORTED)
  }
  data <- load_data(spec)
  arguments <- fit_arguments(spec, data, draws)

  seconds <- system.time(model <- do.call("mlogit", arguments))[["elapsed"]]

  table <- coefficient_table(model, isTRUE(spec$correlated))
  if (isTRUE(spec$probit)) table <- with_cholesky_names(table, levels(dfidx::idx(data, 2)))
  result <- list(
    peer = "mlogit",
    version = packageDescription("mlogit")$Version,
    case = args[1],
    draws = draws,
    seconds = round(seconds, 3),
    peak_mb = round(peak_mb(), 1),
    log_likelihood = as.numeric(logLik(model)),
    converged = model$est.stat$code %in% CONVERGED_CODES,
    estimates = as.list(table[, 1]),
    std_errors = as.list(table[, 2])
  )
  cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA, na = "null"), "\n", sep = "")
}

main(commandArgs(trailingOnly = TRUE))
