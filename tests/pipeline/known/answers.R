# Writes trial.csv (invented data) and answers.json. Run it in this folder: Rscript answers.R
# The answers here came from R 4.2.2 with sandwich, brglm2 0.9 and glmnet.
suppressMessages({ library(sandwich); library(brglm2); library(glmnet); library(jsonlite) })

set.seed(7)
n <- 90
d <- data.frame(
  age = round(runif(n, 20, 80)), dose = round(rlnorm(n, 0, 0.6), 2),
  site = sample(c("east", "hill", "north", "south", "west"), n, TRUE),
  arm = sample(c("drug", "sham"), n, TRUE), stage = sample(c(2, 9, 10), n, TRUE),
  w = sample(0:3, n, TRUE, c(1, 4, 3, 2)), n = sample(1:6, n, TRUE),
  base = round(rnorm(n, 0, 0.7), 2), ward = sample(12, n, TRUE)
)
eta <- with(d, (50 - age) / 30 + 0.6 * log(dose) + 0.5 * (arm == "drug") + base / 2)
d$cured <- rbinom(n, 1, plogis(eta))
d$k <- rbinom(n, d$n, plogis(eta))
d$grade <- as.character(cut(eta + rlogis(n), c(-Inf, -0.5, 1, Inf), c("high", "low", "mid")))
d$score <- round(10 + 2 * eta + rnorm(n) * d$dose, 1)
write.csv(d, "trial.csv", row.names = FALSE, quote = FALSE)

exactly <- list(epsilon = 1e-14, maxit = 500)

term_names <- function(names) {
  names <- sub("(Intercept)", "intercept", names, fixed = TRUE)
  names <- gsub("factor\\((\\w+)\\)(\\d+)", "\\1[\\2]", names)
  gsub("(site|arm)([a-z]+)", "\\1[\\2]", names)
}
by_term <- function(values, names) as.list(setNames(as.numeric(values), term_names(names)))

# Weights are frequencies, so R is given the rows repeated.
rows_for <- function(o) {
  rows <- if (is.null(o$weights)) d else d[rep(1:n, d$w), ]
  rows$shift <- if (is.null(o$offset)) 0 else rows$base
  rows$size <- if (is.null(o$trials)) 1 else rows$n
  rows
}
matrix_for <- function(o, rows) model.matrix(as.formula(gsub("C\\(", "factor(", o$formula)), rows)
response_for <- function(o, rows) eval(as.formula(o$formula)[[2]], rows)

covariance <- function(fit, o, ward, row = seq_along(ward)) {
  if (!is.null(o$cluster)) return(vcovCL(fit, cluster = ward, type = "HC0", cadjust = TRUE))
  if (!is.null(o$robust)) return(vcovCL(fit, cluster = row, type = "HC0", cadjust = FALSE))
  vcov(fit)
}

# `held(j, b)` is the least deviance with coefficient j held at b.
inference <- function(b, se, names, df = Inf, held = NULL, by_ratio = FALSE) {
  limits <- lapply(c(-1, 1), function(side) {
    if (is.null(held)) return(b + side * qt(0.975, df) * se)
    sapply(seq_along(b), function(j) {
      goal <- held(j, b[j]) + qchisq(0.95, 1)
      uniroot(function(x) held(j, x) - goal, b[j] + side * c(1, 3) * se[j], tol = 1e-11)$root
    })
  })
  p <- if (!by_ratio) 2 * pt(-abs(b / se), df) else
    sapply(seq_along(b), function(j) pchisq(held(j, 0) - held(j, b[j]), 1, lower.tail = FALSE))
  tables <- list(coefficients = b, std_errors = se, p_values = p,
                 conf_low = limits[[1]], conf_high = limits[[2]])
  lapply(tables, by_term, names)
}

refitted <- function(fit, o, skip = 0) {
  X <- model.matrix(fit)
  shift <- if (is.null(fit$offset)) 0 else fit$offset
  if (!is.null(o$ci)) function(j, b) {
    glm.fit(X[, -(j + skip)], fit$y, fit$prior.weights, offset = shift + b * X[, j + skip],
            family = fit$family, control = exactly)$deviance
  }
}

by_glm <- function(o) {
  rows <- rows_for(o); X <- matrix_for(o, rows); y <- response_for(o, rows)
  intercept <- colnames(X)[1] == "(Intercept)"
  Y <- cbind(y, rows$size - y)
  fit <- glm(Y ~ X - 1, binomial, offset = rows$shift, control = exactly)
  fit <- update(fit, start = coef(fit))  # its covariance is then that at the answer
  null <- update(fit, if (intercept) . ~ 1 else . ~ 0, start = NULL)
  se <- sqrt(diag(covariance(fit, o, rows$ward)))
  gain <- deviance(null) - deviance(fit)
  c(list(oracle = "glm, sandwich", log_likelihood = c(logLik(fit)), aic = AIC(fit),
         bic = AIC(fit, k = log(sum(rows$size))), deviance = deviance(fit),
         null_deviance = deviance(null)),
    if (is.null(o$robust) && is.null(o$cluster)) list(
      lr_statistic = gain, lr_p_value = pchisq(gain, ncol(X) - intercept, lower.tail = FALSE)),
    if (is.null(o$trials)) list(pseudo_r_squared = gain / deviance(null)),
    inference(coef(fit), se, colnames(X), held = refitted(fit, o)))
}

by_lm <- function(o) {
  rows <- rows_for(o); X <- matrix_for(o, rows); y <- response_for(o, rows) - rows$shift
  fit <- if (colnames(X)[1] == "(Intercept)") lm(y ~ X[, -1]) else lm(y ~ X - 1)
  s <- summary(fit); f <- s$fstatistic
  df <- if (is.null(o$cluster)) fit$df.residual else length(unique(rows$ward)) - 1
  c(list(oracle = "lm, sandwich", log_likelihood = c(logLik(fit)), aic = AIC(fit), bic = BIC(fit),
         deviance = deviance(fit), r_squared = s$r.squared, residual_sd = s$sigma),
    if (is.null(o$robust) && is.null(o$cluster))
      list(lr_p_value = pf(f[[1]], f[[2]], f[[3]], lower.tail = FALSE)),
    inference(coef(fit), sqrt(diag(covariance(fit, o, rows$ward))), colnames(X), df))
}

class_terms <- function(classes, X) paste0(rep(classes, each = ncol(X)), "/", colnames(X))

# A multinomial model is a Poisson one with a free level for each row.
by_poisson <- function(o) {
  rows <- rows_for(o); X <- matrix_for(o, rows); m <- nrow(X)
  hits <- c(outer(rows$grade, c("high", "low", "mid"), "==")) + 0
  row <- rep(1:m, 3); Z <- diag(3)[, -1] %x% X
  fit <- glm(hits ~ factor(row) + Z - 1, poisson, control = exactly)
  fit <- update(fit, start = coef(fit))
  se <- sqrt(diag(covariance(fit, o, rep(rows$ward, 3), row))[-(1:m)])
  c(list(oracle = "glm (Poisson form), sandwich", deviance = deviance(fit),
         aic = deviance(fit) + 2 * ncol(Z), bic = deviance(fit) + log(m) * ncol(Z),
         null_deviance = -2 * sum(table(rows$grade) * log(table(rows$grade) / m))),
    inference(coef(fit)[-(1:m)], se, class_terms(c("low", "mid"), X), held = refitted(fit, o, m)))
}

by_brglm <- function(o) {
  rows <- rows_for(o); X <- matrix_for(o, rows); y <- response_for(o, rows)
  if (is.character(y)) {
    fit <- brmultinom(factor(y) ~ X - 1, type = "AS_mean", epsilon = 1e-12, maxit = 500)
    return(c(list(oracle = "brglm2"),
             inference(c(t(coef(fit))), sqrt(diag(vcov(fit))), class_terms(c("low", "mid"), X))))
  }
  fit <- glm(cbind(y, rows$size - y) ~ X - 1, binomial, offset = rows$shift, method = brglmFit,
             type = "AS_mean", epsilon = 1e-12, maxit = 500)
  b <- coef(fit); se <- sqrt(diag(vcov(fit)))
  penalised_deviance <- function(b) {
    p <- plogis(c(X %*% b) + rows$shift)
    -2 * sum(dbinom(y, rows$size, p, TRUE)) - log(det(crossprod(X, rows$size * p * (1 - p) * X)))
  }
  held <- if (!is.null(o$ci)) function(j, x) {
    optim(b[-j], function(rest) penalised_deviance(append(rest, x, j - 1)), method = "BFGS",
          control = list(reltol = 1e-15, parscale = se[-j], maxit = 1000))$value
  }
  c(list(oracle = "brglm2, optim", deviance = deviance(fit)),
    inference(b, se, colnames(X), held = held, by_ratio = !is.null(held)))
}

by_glmnet <- function(o) {
  rows <- rows_for(o); full <- matrix_for(o, rows); y <- response_for(o, rows)
  intercept <- colnames(full)[1] == "(Intercept)"
  l1 <- sum(o$l1); l2 <- sum(o$l2); offset <- NULL
  family <- if (is.character(y)) "multinomial" else if (is.null(o$model)) "binomial" else "gaussian"
  if (family == "binomial") { y <- cbind(rows$size - y, y); offset <- rows$shift }
  # glmnet scales y, which weakens its ridge by y's standard deviation.
  if (family == "gaussian") { y <- y - rows$shift; l2 <- l2 * sqrt(mean((y - mean(y))^2)) }
  fit <- glmnet(full[, (1 + intercept):ncol(full)], y, family, offset = offset,
                alpha = l1 / (l1 + l2), lambda = (l1 + l2) / sum(rows$size), intercept = intercept,
                standardize = !is.null(o$standardize), thresh = 1e-24, maxit = 1e8)
  if (family == "multinomial") {
    b <- by_term(sapply(coef(fit), as.numeric), class_terms(c("high", "low", "mid"), full))
  } else {
    b <- by_term(tail(as.numeric(coef(fit)), ncol(full)), colnames(full))
  }
  list(oracle = "glmnet", coefficients = b)
}

cases <- list()
add <- function(oracle, formula, ...) {
  options <- c(list(formula = formula), ...)
  answer <- oracle(options)
  case <- list(options = options, oracle = answer$oracle, expect = answer[-1])
  cases[[length(cases) + 1]] <<- toJSON(case, auto_unbox = TRUE, digits = I(10))
}
weights <- list(weights = "w"); offset <- list(offset = "base"); trials <- list(trials = "n")
robust <- list(robust = TRUE); cluster <- list(cluster = "ward"); profile <- list(ci = "profile")
firth <- list(firth = TRUE); linear <- list(model = "linear"); scaled <- list(standardize = TRUE)

for (terms in c("age + site + C(stage)", "age * arm", "arm + arm:dose", "age:site", "site + arm - 1",
                "0 + age", "(age + dose + arm)^2 - age:dose", "log(dose) + age + I(age^2)"))
  add(by_glm, paste("cured ~", terms))
for (terms in c("site * arm", "site + site:arm", "site:arm - 1", "arm * C(stage) * age",
                "sqrt(dose):arm + I(dose^-1)"))
  add(by_lm, paste("score ~", terms), linear)
add(by_lm, "log(score) ~ age + log10(dose)", linear)
for (errors in list(NULL, robust, cluster, profile)) {
  add(by_glm, "cured ~ age + site", errors)
  add(by_glm, "cured ~ dose + arm", errors, weights, offset)
  add(by_glm, "k ~ age + site", errors, trials)
  add(by_glm, "k ~ dose + arm - 1", errors, trials, weights, offset)
  add(by_lm, "score ~ age + site", errors, linear)
  add(by_lm, "score ~ dose + arm", errors, linear, weights, offset)
  add(by_poisson, "grade ~ age + arm", errors)
}
add(by_poisson, "grade ~ dose + site", weights, robust)
add(by_poisson, "grade ~ dose + site", weights, cluster)
for (errors in list(NULL, profile)) {
  add(by_brglm, "cured ~ age + site", errors, firth)
  add(by_brglm, "k ~ dose + arm", errors, firth, trials, weights, offset)
}
add(by_brglm, "grade ~ age + site", firth)
add(by_brglm, "grade ~ dose * arm", firth, weights)
for (penalty in list(list(l2 = 3), list(l1 = 2), list(l1 = 1.5, l2 = 4))) {
  add(by_glmnet, "cured ~ age + dose + site + arm", penalty)
  add(by_glmnet, "cured ~ age + dose + site - 1", penalty, weights, offset)
  add(by_glmnet, "k ~ age + dose + site", penalty, scaled, trials, weights, offset)
  add(by_glmnet, "score ~ age + site * arm", penalty, linear)
  add(by_glmnet, "score ~ age + dose + site", penalty, linear, scaled, weights, offset)
  add(by_glmnet, "grade ~ age + dose + site", penalty, weights)
  add(by_glmnet, "grade ~ age + dose + arm", penalty, scaled)
}
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "answers.json")
