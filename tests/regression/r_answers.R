# Writes r_matrices.csv and r_firth.csv from r_data.csv. It needs logistf and fixest.
library(splines); library(logistf); i <- fixest::i
data <- read.csv("r_data.csv", check.names = FALSE)
formulas <- c(
  "log(Sepal.Length) + I(Sepal.Length^2)", "cos(age) + sin(2 * pi * age / 12) + atan(dose)",
  "floor(age / 10) + ceiling(Sepal.Length) + round(age, -1) + trunc(-Sepal.Length) + abs(age - 50)",
  "I((age - mean(age))^2) + gap", "I(age > median(age)) + I((dose - min(dose)) / sd(dose)) + gap",
  "I(age > 45 & is.smoker == 1) + I(age < 35 | !is.smoker)", "I(!age > 45 & dose != 2)",
  "as.numeric(dose > 2) + as.numeric(factor(site)) + as.integer(Sepal.Length)",
  "I((age > 40) + (dose > 1)) + I(-dose^2) + I(2 * dose %% 3) + I((2 * dose) %% 3) + I(age %/% 7)",
  "I(site %in% c('a', 'c')) + I(dose %in% 2:3) + (age >= 50)", "log(age, 2) + log(dose, base = 3)",
  "pmax(age, 40, 10 * Sepal.Length) + pmin(dose, 3, gap)", "ifelse(age > 45, 'old', 'young')",
  "ifelse(log(gap - 2) > 1, age, 0)", "factor(site, levels = c('c', 'a'))", "as.factor(dose) + gap",
  "factor(dose, labels = c('w', 'x', 'y', 'z'))", "relevel(factor(site), ref = 'b') * age",
  "cut(age, c(30, 45, 60, Inf))", "cut(age, 3)", "cut(dose, c(1, 2, 4), right = FALSE)",
  "cut(age, quantile(age, seq(0, 1, 0.25)), include.lowest = TRUE)", "ordered(dose)",
  "interaction(site, is.smoker)", "splines::ns(age, df = 3) + gap", "bs(age, df = 4)",
  "poly(age, 2) + poly(dose, 2, raw = TRUE)", "scale(age) + `body mass` + sqrt(`body mass`)",
  "(age + dose + site)^2 - age:dose", "site / age", "age + age %in% site", "0 + site + I(dose * 1L)",
  "I((dose - 2) %in% -1:1) + I(age %in% 50:30)", "factor(dose, levels = 4:2)",
  "i(dose, ref = 2) + age", "0 + i(site, ref = 'b')", "i(site, age)", "i(dose, age, ref = c(1, 4))",
  "i(dose, 2)", "as.double(age > 45) + as.ordered(dose)",
  "plogis((age - 50) / IQR(age)) + qlogis(age / 100) + atan2(age, var(dose))"
)
matrices <- lapply(formulas, function(terms) {
  X <- suppressWarnings(model.matrix(as.formula(paste("y ~", terms)), data))
  # The rows, and one vector's projection on the columns, which shows what they span.
  rows <- as.integer(rownames(X)) - 1
  dropped <- paste(setdiff(seq_len(nrow(data)) - 1, rows), collapse = " ")
  data.frame(terms, columns = ncol(X), dropped, projection = sum(qr.fitted(qr(X), cos(rows))^2))
})
write.csv(do.call(rbind, matrices), "r_matrices.csv", row.names = FALSE)
control <- logistf.control(maxit = 200, xconv = 1e-9, gconv = 1e-9, lconv = 1e-9)
fit <- logistf(y ~ age + site + offset(dose / 4), data, weights = dose, control = control)
firth <- with(fit, cbind(estimate = coefficients, low = ci.lower, high = ci.upper, p = prob))
write.csv(signif(firth, 7), "r_firth.csv", row.names = FALSE)
