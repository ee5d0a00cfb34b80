"""Each task as a user of R, scikit-learn or statsmodels would write it. Each prints a JSON list."""

import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

READ_TABLE = """
import json, sys
import pandas as pd
X = (pd.read_excel if sys.argv[1].endswith('.xlsx') else pd.read_csv)(sys.argv[1])
y = X.pop('y')
"""
ENCODE_DUMMIES = """
X = pd.get_dummies(X, drop_first=True, dtype=float)
"""
FIT_NEWTON = """
from sklearn.linear_model import LogisticRegression
model = LogisticRegression(solver='newton-cholesky', alpha=0, tol=1e-8).fit(X, y)
"""
FIT_RIDGE = """
from sklearn.linear_model import LogisticRegression
model = LogisticRegression(alpha=1, max_iter=1000).fit(X, y)
print(json.dumps([float((model.coef_**2).sum())]))
"""
# By task and peer.
PYTHON_PROGRAMS = {
    ("plain", "scikit-learn"): f"""{ENCODE_DUMMIES}{FIT_NEWTON}
rows = [[a, *b] for a, b in zip(model.intercept_, model.coef_)]
rows = [[a - b for a, b in zip(row, rows[0])] for row in rows[1:]] or rows
print(json.dumps(sum(rows, [])))""",
    ("plain", "statsmodels"): f"""{ENCODE_DUMMIES}
from statsmodels.discrete.discrete_model import Logit
X.insert(0, 'intercept', 1.0)
print(json.dumps(list(Logit(y, X).fit(disp=0).params)))""",
    ("l2", "scikit-learn"): FIT_RIDGE,
    ("levels", "scikit-learn"): f"""
from sklearn.preprocessing import OneHotEncoder
X = OneHotEncoder().fit_transform(X){FIT_RIDGE}""",
    ("text", "scikit-learn"): f"""
from sklearn.feature_extraction.text import CountVectorizer
X = CountVectorizer(binary=True).fit_transform(X['text']){FIT_RIDGE}""",
    ("cv", "scikit-learn"): f"""{ENCODE_DUMMIES}{FIT_NEWTON}
from sklearn.model_selection import cross_val_score
print(json.dumps([-cross_val_score(model, X, y, cv=5, scoring='neg_brier_score').mean()]))""",
}
PYTHON_MODULES = {"scikit-learn": "sklearn", "statsmodels": "statsmodels"}

GLM = "model <- glm(y ~ ., binomial, table)"
FIRTH_GLM = "model <- glm(y ~ ., binomial, table, method='brglmFit')"
POLR = "model <- polr(factor(y) ~ ., table, Hess=TRUE)"
CLOGIT = "model <- clogit(y ~ . - stratum + strata(stratum), table)"
LRM = "model <- lrm(y ~ ., table, x=TRUE, y=TRUE)"
VALIDATE = "validate(model, B=200)"
GLMNET = "X <- model.matrix(y ~ ., table)[, -1]; result <- cv.glmnet(X, table$y, family='binomial'"
# By task and peer: the R package, and the code that sets `result`.
R_PROGRAMS = {
    ("plain", "R"): ("stats", f"{GLM}; result <- coef(model)"),
    ("cv", "`cv.glm`"): ("boot", f"{GLM}; result <- cv.glm(table, model, K=5)$delta[1]"),
    ("lasso", "`cv.glmnet`"): ("glmnet", f"{GLMNET}, nfolds=5, alpha=1)$lambda.min"),
    ("ridge", "`cv.glmnet`"): ("glmnet", f"{GLMNET}, nfolds=5, alpha=0)$lambda.min"),
    ("profile", "`confint`"): ("MASS", f"{GLM}; result <- confint(model)[, 1]"),
    ("bootstrap", "`rms::validate`"): ("rms", f"{LRM}; result <- {VALIDATE}['Dxy', 5] / 2 + 0.5"),
    ("firth", "brglm2"): ("brglm2", f"{FIRTH_GLM}; result <- coef(model)"),
    ("ordinal", "`polr`"): ("MASS", f"{POLR}; result <- c(model$zeta, coef(model))"),
    ("conditional", "`clogit`"): ("survival", f"{CLOGIT}; result <- coef(model)"),
}
R_READ_TABLE = "table <- read.csv(commandArgs(TRUE)[1])"
R_PRINT_RESULT = 'cat("[", paste(sprintf("%.17g", result), collapse = ","), "]")'


def get_peer_commands(task):
    """Return the command of each installed peer, by name. Each takes a path as last argument."""
    commands = {}
    for (program_task, name), (package, code) in R_PROGRAMS.items():
        if program_task == task and _has_r_package(package):
            script = f"library({package}); {R_READ_TABLE}; {code}; {R_PRINT_RESULT}"
            commands[name] = ["Rscript", "-e", script]
    for (program_task, name), code in PYTHON_PROGRAMS.items():
        if program_task == task and find_spec("pandas") and find_spec(PYTHON_MODULES[name]):
            commands[name] = [sys.executable, "-c", READ_TABLE + code]
    return commands


@cache
def _has_r_package(package):
    if not shutil.which("Rscript"):
        return False
    process = subprocess.run(["Rscript", "-e", f"library({package})"], capture_output=True)
    return process.returncode == 0
