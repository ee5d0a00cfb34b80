# Writes patients.csv, which is synthetic, and R's results on it: `Rscript answers.R`.
library(splines)
set.seed(14)
n <- 150
d <- data.frame(
  age = round(runif(n, 20, 80)), dose = signif(rlnorm(n, 0, 1.2), 3), smoke = rbinom(n, 1, 0.4),
  site = sample(c("a", "b", "c"), n, TRUE), clinic = sample(12, n, TRUE),
  year = sample(1995:2020, n, TRUE), count = sample(4, n, TRUE),
  sampling_weight = round(runif(n, 0.5, 9), 2), exposure = round(rnorm(n, 0, 0.4), 2), tries = sample(6, n, TRUE)
)
eta <- with(d, (age - 50) / 25 + 0.4 * log(dose) + 0.7 * smoke - 0.8 * (site == "c") + exposure)
d$ill <- rbinom(n, 1, plogis(eta))
d$hits <- rbinom(n, d$tries, plogis(eta))
d$level <- round(eta + rnorm(n), 2)
d$stage <- c("early", "late", "mid")[1 + (eta + rlogis(n) > -0.5) * (1 + rbinom(n, 1, 0.5))]
d$reported_age <- ifelse(runif(n) < 0.15, NA, d$age)
write.csv(d, "patients.csv", row.names = FALSE, quote = FALSE)
d$site <- factor(d$site)
d$imputed_age <- ifelse(is.na(d$reported_age), median(d$reported_age, na.rm = TRUE), d$reported_age)
d$is_missing <- as.numeric(is.na(d$reported_age))

format_json <- function(x) {
  if (is.list(x)) return(paste0("{\n", paste0('"', names(x), '": ', sapply(x, format_json), collapse = ",\n"), "}"))
  paste0("[", paste(sprintf("%.11g", x), collapse = ", "), "]")
}
strict_control <- glm.control(1e-14, 100)
compute_sandwich <- function(m, unit = seq_len(n)) {
  bread <- summary(m)$cov.unscaled
  scores <- rowsum(model.matrix(m) * residuals(m, "working") * m$weights, unit)
  bread %*% crossprod(scores) %*% bread * if (nrow(scores) < n) nrow(scores) / (nrow(scores) - 1) else 1
}
compute_gvif <- function(V, term) {
  R <- cov2cor(V[term > 0, term > 0]); term <- term[term > 0]
  sapply(unique(term), function(t) det(R[term == t, term == t, drop = FALSE]) * det(R[term != t, term != t]) / det(R))
}
# `predict_mean(beta, rows)` is the mean prediction of each class.
compute_margins <- function(predict_mean, beta, V, columns) {
  set_column <- function(column, x) { d[[column]] <- x; d }
  compute_effects <- function(b) unlist(lapply(columns, function(column) {
    x <- d[[column]]
    predict_at <- function(value) predict_mean(b, set_column(column, value))
    if (is.factor(x)) return(sapply(levels(x)[-1], function(l) predict_at(factor(l, levels(x))) - predict_at(factor("a", levels(x)))))
    if (all(x %in% 0:1)) return(predict_at(1) - predict_at(0))
    h <- 1e-3 * min(1, x)
    (8 * (predict_at(x + h) - predict_at(x - h)) - (predict_at(x + 2 * h) - predict_at(x - 2 * h))) / (12 * h)
  }))
  covariance_factor <- t(chol(V))
  projections <- apply(covariance_factor, 2, function(s) (8 * (compute_effects(beta + s / 50) - compute_effects(beta - s / 50)) -
    (compute_effects(beta + s / 25) - compute_effects(beta - s / 25))) / (12 / 50))
  list(margins = compute_effects(beta), margin_errors = sqrt(rowSums(projections^2)))
}
run_post_estimation <- function(m, columns, V = NULL, df = NULL) {
  X <- model.matrix(m); term <- attr(X, "assign"); b <- coef(m); linear <- m$family$family == "gaussian"
  if (is.null(V)) {
    deletions <- drop1(m, test = if (linear) "F" else "LRT")[-1, ]
    statistics <- if (linear) n * log(deletions$Deviance / deviance(m)) else deletions$LRT
    tests <- list(test_statistics = statistics, test_df = deletions$Df, test_p_values = deletions[[ncol(deletions)]])
    V <- vcov(m)
  } else {
    term_part <- lapply(match(drop.scope(m), labels(terms(m))), function(t) term == t)
    w <- sapply(term_part, function(j) b[j] %*% solve(V[j, j], b[j])); k <- sapply(term_part, sum)
    tests <- list(test_statistics = w, test_df = k, test_p_values = pf(w / k, k, c(df, Inf)[1], lower.tail = FALSE))
  }
  predict_mean <- function(beta, rows) {
    m$coefficients <- beta
    weighted.mean(predict(m, rows, type = "response"), m$prior.weights)
  }
  top <- order(-cooks.distance(m))[1:5]
  c(tests, compute_margins(predict_mean, b, V, columns), list(vif = compute_gvif(vcov(m), term), line = top + 1,
    cooks_distance = cooks.distance(m)[top], leverage = hatvalues(m)[top]))
}
fit_logit <- function(formula, ...) eval(substitute(glm(formula, binomial, d, control = strict_control, ...)))
main_effects <- c("age", "dose", "site", "smoke")
additive <- fit_logit(ill ~ age + log(dose) + site + smoke)
spline <- fit_logit(ill ~ ns(age, 3) + sqrt(dose) * site + smoke)
linear <- glm(level ~ age + log(dose) + site * smoke, gaussian, d)
sampled <- glm(formula(additive), quasibinomial, d, weights = sampling_weight, control = strict_control)
sampled_study <- run_post_estimation(sampled, main_effects, compute_sandwich(sampled))
sampled_study$cooks_distance <- sampled_study$cooks_distance * summary(sampled)$dispersion / mean(d$sampling_weight)
answers <- list(
  additive = run_post_estimation(additive, main_effects),
  spline = run_post_estimation(spline, main_effects),
  robust = run_post_estimation(spline, main_effects, compute_sandwich(spline)),
  clustered = run_post_estimation(additive, main_effects, compute_sandwich(additive, d$clinic)),
  counts = run_post_estimation(fit_logit(ill ~ age + log(dose) + site + smoke, weights = count), main_effects),
  sampling = sampled_study,
  trials = run_post_estimation(fit_logit(cbind(hits, tries - hits) ~ age + log(dose) + site + smoke + offset(exposure)), main_effects),
  imputed = run_post_estimation(fit_logit(ill ~ imputed_age + is_missing + site), c("imputed_age", "is_missing", "site")),
  linear = run_post_estimation(linear, main_effects),
  linear_clustered = run_post_estimation(linear, main_effects, compute_sandwich(linear, d$clinic), 11)
)

# Three classes, by Newton's method on the stacked rows, since nnet stops early.
X <- model.matrix(~ age + site + smoke, d); Y <- model.matrix(~ stage - 1, d)
predict_probabilities <- function(b, X) { e <- exp(cbind(0, X %*% matrix(b, ncol(X)))); e / rowSums(e) }
compute_curvature <- function(p) diag(p[-1]) - tcrossprod(p[-1])
fit_multinomial <- function(X, rows = seq_len(n), b = rep(0, 2 * ncol(X)), steps = 30) {
  for (step in seq_len(steps)) {
    P <- predict_probabilities(b, X)
    H <- Reduce(`+`, lapply(rows, function(i) compute_curvature(P[i, ]) %x% tcrossprod(X[i, ])))
    b <- b + solve(H, c(crossprod(X[rows, ], (Y - P)[rows, -1])))
  }
  list(b = b, H = H, deviance = -2 * sum(Y * log(P)))
}
m <- fit_multinomial(X); V <- solve(m$H); term <- attr(X, "assign")
stopifnot(abs(m$deviance - deviance(nnet::multinom(stage ~ age + site + smoke, d, trace = FALSE))) < 1e-4)
lr <- sapply(1:3, function(t) fit_multinomial(X[, term != t])$deviance - m$deviance)
cook <- sapply(seq_len(n), function(i) { s <- fit_multinomial(X, seq_len(n)[-i], m$b, 1)$b - m$b; s %*% m$H %*% s / 10 })
top <- order(-cook)[1:5]
answers$multinomial <- c(
  list(test_statistics = lr, test_df = c(2, 4, 2), test_p_values = pchisq(lr, c(2, 4, 2), lower.tail = FALSE)),
  compute_margins(function(b, rows) colMeans(predict_probabilities(b, model.matrix(~ age + site + smoke, rows))), m$b, V, main_effects[-2]),
  list(vif = compute_gvif(V, rep(term, 2)), line = top + 1, cooks_distance = cook[top])
)

first <- d[1:5, ]; z <- qnorm(0.975)
link <- predict(spline, first, se.fit = TRUE)
band <- predict(lm(formula(linear), d), first, interval = "confidence")
odds <- sapply(1:5, function(i) {
  p <- predict_probabilities(m$b, X)[i, ]; k <- which.max(p); g <- (((1:3 == k) - p)[-1] / (1 - p[k])) %x% X[i, ]
  plogis(qlogis(p[k]) + c(-z, z) * sqrt(c(g %*% V %*% g)))
})
answers$intervals <- list(
  spline = rbind(plogis(link$fit - z * link$se.fit), plogis(link$fit + z * link$se.fit)),
  linear = t(band[, 2:3]), multinomial = odds
)
answers$covariance <- list(additive = vcov(additive), clustered = compute_sandwich(additive, d$clinic), linear = vcov(linear), multinomial = V)
answers$extrapolation <- list(scores = predict(spline, transform(first, age = c(5, 20, 47.5, 80, 110))))

# The raw powers of a year, from the same fit in centered ones, in which nothing cancels.
years <- fit_logit(ill ~ I(year - 2007) + I((year - 2007)^2) + I((year - 2007)^3) + site)
to_raw <- rbind(c(1, -2 * 2007, 3 * 2007^2), c(0, 1, -3 * 2007), c(0, 0, 1))
term_part <- vcov(years)[2:4, 2:4]; w <- years$weights
marginal_information <- apply(solve(to_raw, tol = 0), 2, function(u) { x <- model.matrix(years)[, 2:4] %*% u; sum(w * (x - weighted.mean(x, w))^2) })
answers$years <- list(vif = c(diag(to_raw %*% term_part %*% t(to_raw)) * marginal_information, compute_gvif(vcov(years), attr(model.matrix(years), "assign"))[4]))

fit_slope <- function(y, score, family = binomial, w = rep(1, 75)) coef(glm(y ~ score, family, weights = w, control = strict_control))[2]
train <- d[1:75, ]; test <- d[76:150, ]; P <- predict_probabilities(fit_multinomial(X, 1:75)$b, X)[76:150, ]
answers$calibration <- list(
  additive = fit_slope(test$ill, predict(update(additive, data = train), test)),
  counts = fit_slope(test$ill, predict(update(additive, data = train, weights = count), test), w = test$count),
  linear = fit_slope(test$level, predict(update(linear, data = train), test), gaussian),
  multinomial = mean(sapply(1:3, function(k) fit_slope(Y[76:150, k], qlogis(P[, k]))))
)
compute_intervals <- function(m, V, j) t(exp(coef(m)[j] + outer(z * sqrt(diag(V))[j], c(0, -1, 1))))
crude <- update(sampled, ill ~ site)
answers$table <- list(crude = compute_intervals(crude, compute_sandwich(crude, d$clinic), 2:3), adjusted = compute_intervals(sampled, compute_sandwich(sampled, d$clinic), 4:5))
writeLines(format_json(answers), "answers.json")
