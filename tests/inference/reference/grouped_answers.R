# Writes R's ordinal and conditional results on patients.csv: `Rscript grouped_answers.R`.
# Fits come from clm and clogit. What they lack comes from numerical derivatives of each unit's
# log-likelihood, so that it shares no formula with the package.
suppressMessages({library(ordinal); library(survival); library(numDeriv)})
d <- read.csv("patients.csv", stringsAsFactors = TRUE)
d$grade <- factor(1 + findInterval(d$level, c(-1.5, -0.2, 0.8, 2.2)))
n <- nrow(d); years <- sort(unique(d$year))
terms <- c("age", "log(dose)", "site", "smoke")
build_matrix <- function(rows) model.matrix(reformulate(terms), rows)[, -1]
X <- build_matrix(d); term <- c(1, 2, 3, 3, 4); slopes <- 5:9
z <- qnorm(0.975)

format_json <- function(x) {
  if (is.list(x)) return(paste0("{\n", paste0('"', names(x), '": ', sapply(x, format_json), collapse = ",\n"), "}"))
  paste0("[", paste(sprintf("%.11g", x), collapse = ", "), "]")
}
compute_gvif <- function(V) {
  R <- cov2cor(V)
  sapply(1:4, function(t) det(R[term == t, term == t, drop = FALSE]) * det(R[term != t, term != t]) / det(R))
}
run_wald_tests <- function(b, V) sapply(1:4, function(t) b[term == t] %*% solve(V[term == t, term == t], b[term == t]))
describe_fit <- function(m, null_log_likelihood) list(
  log_likelihood = logLik(m), aic = AIC(m), bic = BIC(m), null_deviance = -2 * null_log_likelihood,
  pseudo_r_squared = 1 - logLik(m) / null_log_likelihood, lr_statistic = 2 * (logLik(m) - null_log_likelihood), lr_df = 5)
# `compute_log_likelihoods(b)` has an entry for each unit, whose first row is in `first_rows`.
find_influential <- function(compute_log_likelihoods, b, V, first_rows) {
  p <- length(b); S <- t(chol(V)); H <- diag(p)  # in units of standard errors
  derivatives <- genD(function(u) compute_log_likelihoods(b + drop(S %*% u)), 0 * b, method.args = list(eps = 0.1, r = 3))$D
  measures <- apply(derivatives, 1, function(row) {
    A <- matrix(0, p, p); A[upper.tri(A, TRUE)] <- -row[-(1:p)]; A <- A + t(A) - diag(diag(A))
    step <- solve(H - A, row[1:p])
    c(step %*% H %*% step / p, sum(diag(A)))
  })
  top <- order(-measures[1, ])[1:5]
  list(line = first_rows[top] + 1, cooks_distance = measures[1, top], leverage = measures[2, top])
}
# `maximize_given(j, value)` is the highest log-likelihood with coefficient j at `value`.
find_profile_limits <- function(maximize_given, m) {
  find_limit <- function(j, sign) uniroot(function(value) logLik(m) - maximize_given(j, value) - z^2 / 2,
    coef(m)[j] + sign * c(0.1, 4) * sqrt(vcov(m)[j, j]), tol = 1e-11)$root
  list(conf_low = sapply(seq_along(coef(m)), find_limit, -1), conf_high = sapply(seq_along(coef(m)), find_limit, 1))
}

# Ordinal models

subtract_neighbors <- function(logits) cbind(plogis(logits), 1) - cbind(0, plogis(logits))
predict_classes <- function(b, M = X) subtract_neighbors(outer(-drop(M %*% b[slopes]) - d$exposure, b[1:4], "+"))
select_observed <- function(P) P[cbind(1:n, as.integer(d$grade))]
compute_margins <- function(b, V, w) {
  compute_effects <- function(b) {
    predict_at <- function(column, x) { d[[column]] <- x; colSums(w * predict_classes(b, build_matrix(d))) / sum(w) }
    differentiate <- function(column) jacobian(function(h) predict_at(column, d[[column]] + h / 100), 0, method.args = list(eps = 0.1, r = 3)) * 100
    at_site <- function(level) predict_at("site", factor(level, levels(d$site)))
    c(differentiate("age"), differentiate("dose"), at_site("b") - at_site("a"), at_site("c") - at_site("a"), predict_at("smoke", 1) - predict_at("smoke", 0))
  }
  J <- jacobian(function(t) compute_effects(b + drop(t(chol(V)) %*% t)), 0 * b, method.args = list(eps = 0.1, r = 2))
  list(margins = compute_effects(b), margin_errors = sqrt(rowSums(J^2)))
}
# The overall test and each term's. With `units`, they have Rao and Scott's correction.
run_score_tests <- function(b, w, units = NULL) {
  tests <- sapply(c(list(1:5), split(1:5, term)), function(columns) {
    predict_freed <- function(a) subtract_neighbors(outer(-drop(X %*% a[slopes]) - d$exposure, a[1:4], "+") +
      cbind(0, scale(X)[, columns, drop = FALSE] %*% matrix(a[-(1:9)], ncol = 3)))
    df <- 3 * length(columns); a <- c(b, rep(0, df)); freed <- 9 + 1:df
    J <- jacobian(function(a) c(log(predict_freed(a))), a)
    inverse <- solve(crossprod(J, c(w * predict_freed(a)) * J))
    scores <- w * J[1:n + n * (as.integer(d$grade) - 1), ]
    statistic <- drop(colSums(scores) %*% inverse %*% colSums(scores))
    if (is.null(units)) return(c(statistic, df, pchisq(statistic, df, lower.tail = FALSE)))
    G <- length(unique(units))
    robust <- inverse %*% crossprod(rowsum(scores, units)) %*% inverse * if (G < n) G / (G - 1) else 1
    effects <- Re(eigen(solve(inverse[freed, freed], robust[freed, freed]))$values)
    nu <- sum(effects)^2 / sum(effects^2)
    c(statistic / mean(effects), df, pchisq(statistic * nu / sum(effects), nu, lower.tail = FALSE))
  })
  list(odds_statistic = tests[1, ], odds_df = tests[2, ], odds_p_value = tests[3, ])
}
run_ordinal <- function(w = rep(1, n), units = NULL, is_robust = !is.null(units)) {
  d$w <- w
  fit_terms <- function(labels) clm(reformulate(c(labels, "offset(exposure)"), "grade"), data = d, weights = w, gradTol = 1e-10)
  m <- fit_terms(terms); b <- coef(m); V <- vcov(m)
  compute_log_likelihoods <- function(b) w * log(select_observed(predict_classes(b)))
  results <- c(list(coefficients = b, vif = compute_gvif(V[slopes, slopes])),
    find_influential(compute_log_likelihoods, b, V, 1:n), run_score_tests(b, w, units))
  if (is_robust) {
    sums <- rowsum(jacobian(compute_log_likelihoods, b), if (is.null(units)) 1:n else units)
    V <- V %*% crossprod(sums) %*% V * if (nrow(sums) < n) nrow(sums) / (nrow(sums) - 1) else 1
    results$test_statistics <- run_wald_tests(b[slopes], V[slopes, slopes])
  } else {
    results$test_statistics <- sapply(1:4, function(t) 2 * (logLik(m) - logLik(fit_terms(terms[-t]))))
    maximize_given <- function(j, value) {
      compute_loss <- function(a) -sum(compute_log_likelihoods(append(a, value, j - 1)))
      start <- (b + V[, j] / V[j, j] * (value - b[j]))[-j]
      -suppressWarnings(nlminb(start, compute_loss, scale = 1 / sqrt(diag(V)[-j]), control = list(rel.tol = 1e-13)))$objective
    }
    results <- c(results, describe_fit(m, logLik(fit_terms("1"))), find_profile_limits(maximize_given, m))
  }
  top_classes <- cbind(1:12, max.col(predict_classes(b)[1:12, ]))
  compute_log_odds <- function(b) qlogis(predict_classes(b)[top_classes])
  J <- jacobian(compute_log_odds, b)
  intervals <- plogis(rep(compute_log_odds(b), each = 2) + outer(c(-z, z), sqrt(diag(J %*% V %*% t(J)))))
  c(results, compute_margins(b, V, w), list(covariance = c(V), intervals = c(intervals)))
}

# Conditional models

run_conditional <- function(w = rep(1, length(years)), units = NULL) {
  strata <- split(1:n, d$year)
  copies <- unlist(lapply(seq_along(strata), function(s) rep(strata[s], w[s])), recursive = FALSE)
  rows <- unlist(copies); stratum <- rep(seq_along(copies), lengths(copies))
  fit_columns <- function(j, known = 0) clogit(d$ill[rows] ~ X[rows, j] + offset((d$exposure + known)[rows]) + strata(stratum), eps = 1e-11)
  m <- fit_columns(1:5); b <- coef(m); V <- vcov(m)
  compute_log_likelihoods <- function(b) w * sapply(strata, function(i) {
    eta <- drop(X[i, , drop = FALSE] %*% b) + d$exposure[i]; events <- combn(length(i), sum(d$ill[i]))
    sum(eta * d$ill[i]) - log(sum(exp(colSums(matrix(eta[events], nrow(events), ncol(events))))))
  })
  results <- c(list(coefficients = b, vif = compute_gvif(V)), find_influential(compute_log_likelihoods, b, V, sapply(strata, min)))
  if (is.null(units)) {
    results$test_statistics <- sapply(1:4, function(t) 2 * (logLik(m) - logLik(fit_columns(term != t))))
    maximize_given <- function(j, value) logLik(fit_columns(-j, X[, j] * value))
    results <- c(results, describe_fit(m, sum(compute_log_likelihoods(0 * b))), find_profile_limits(maximize_given, m))
  } else {
    is_informative <- sapply(strata, function(i) length(unique(d$ill[i])) == 2)
    sums <- rowsum(jacobian(compute_log_likelihoods, b)[is_informative, ], units[is_informative])
    V <- V %*% crossprod(sums) %*% V * if (anyDuplicated(units)) nrow(sums) / (nrow(sums) - 1) else 1
    results$test_statistics <- run_wald_tests(b, V)
  }
  scores <- X[1:12, ] %*% b + d$exposure[1:12]
  intervals <- rep(scores, each = 2) + outer(c(-z, z), sqrt(diag(X[1:12, ] %*% V %*% t(X[1:12, ]))))
  c(results, list(covariance = c(V), intervals = c(intervals)))
}

writeLines(format_json(list(
  ordinal = run_ordinal(),
  ordinal_counts = run_ordinal(d$count),
  ordinal_robust = run_ordinal(is_robust = TRUE),
  ordinal_sampling = run_ordinal(d$sampling_weight / mean(d$sampling_weight), units = 1:n),
  ordinal_clustered = run_ordinal(units = d$clinic),
  conditional = run_conditional(),
  conditional_counts = run_conditional(1 + years %% 3),
  conditional_robust = run_conditional(units = years),
  conditional_clustered = run_conditional(units = years %/% 2)
)), "grouped_answers.json")
