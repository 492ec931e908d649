"""Fits a recipe with scikit-learn or XGBoost. Scaling, PCA and variation see only the rows that are given."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from skerry.edge.engines import import_extra
from skerry.kernels.arrays import Array, Floats
from skerry.training.sonar.data import SonarData
from skerry.training.sonar.recipes import Recipe
from skerry.training.sonar.variation import varied


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    front: Any  # The scaler and any PCA. Trees on their own need neither.
    estimator: Any
    labels: Array  # Those that it saw.

    def inputs(self, features: Array) -> Array:
        return np.asarray(self.front.transform(features.astype(float))) if self.front else features

    def predict(self, features: Floats) -> Array:
        return np.asarray(self.labels[self.estimator.predict(self.inputs(features))])

    def reliance(self) -> Array | None:
        """How much each feature matters, where the model can say."""
        model, estimator = self.recipe.model, self.estimator
        if model == "knn" or self.recipe.features == "kernel-pca":
            return None
        signed = model not in ("xgboost", "naive-bayes")
        if model == "xgboost":
            weights = estimator.feature_importances_[None]
        elif model == "naive-bayes":
            weights = (estimator.theta_.var(axis=0) / estimator.var_.mean(axis=0))[None]
        elif model == "mlp":
            weights = estimator.coefs_[0].T
        else:
            weights = np.vstack([part.coef_ for part in getattr(estimator, "estimators_", [estimator])])
        if self.recipe.features == "pca":
            loadings = self.front[-1].components_
            weights = weights @ (loadings if signed else loadings**2)
        return np.asarray(np.linalg.norm(weights, axis=0))


def need_libraries() -> None:
    """Find out before the audio is read, and not after, whether they are installed."""
    for name in ("sklearn", "xgboost", "treelite"):
        import_extra(name, "train")


def fit(recipe: Recipe, data: SonarData, seed: int, threads: int = 1) -> Fitted:
    # A fit that stops early, or a label with one window in a small fold, shows in the score.
    warnings.filterwarnings("ignore", category=UserWarning, module="sklearn")
    features, (labels, truth) = data.features, np.unique(data.rows["label"], return_inverse=True)
    if recipe.features == "skerry":
        features = np.vstack([features, varied(features, data.settings, np.random.default_rng(seed))])
        truth = np.tile(truth, 2)
    values = recipe.values
    front = _front(recipe, min(values.pop("components", 0), len(features) - 1), seed)
    inputs = front.fit_transform(features.astype(float)) if front else features
    estimator = _estimator(recipe.model, values, truth, seed, threads)
    if recipe.model == "xgboost":
        estimator.fit(inputs, truth, sample_weight=len(truth) / len(labels) / np.bincount(truth)[truth])
    else:
        estimator.fit(inputs, truth)
    return Fitted(recipe, front, estimator, labels)


def _front(recipe: Recipe, components: int, seed: int) -> Any:
    from sklearn.decomposition import PCA, KernelPCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if recipe.features == "pca":
        return make_pipeline(StandardScaler(), PCA(components, random_state=seed))
    if recipe.features == "kernel-pca":
        kernel_pca = KernelPCA(components, kernel="rbf", eigen_solver="randomized", random_state=seed)
        return make_pipeline(StandardScaler(), kernel_pca, StandardScaler())
    return None if recipe.model == "xgboost" else StandardScaler()


def _estimator(model: str, values: dict[str, Any], truth: Array, seed: int, threads: int) -> Any:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression, RidgeClassifier
    from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import LinearSVC
    from xgboost import XGBClassifier

    family, _, strategy = model.partition("-")
    even = np.full(truth.max() + 1, 1 / (truth.max() + 1))
    if strategy in ("ovo", "ova"):
        values |= {"class_weight": "balanced", "random_state": seed}
        binary = LinearSVC(**values) if family == "svm" else LogisticRegression(solver="liblinear", **values)
        return OneVsOneClassifier(binary) if strategy == "ovo" else OneVsRestClassifier(binary)
    match model:
        case "mlp":
            return MLPClassifier(**values, random_state=seed)
        case "knn":
            return KNeighborsClassifier(**values | {"n_neighbors": min(values["n_neighbors"], len(truth))})
        case "ridge":
            return RidgeClassifier(**values, class_weight="balanced")
        case "lda":
            return LinearDiscriminantAnalysis("lsqr", **values, priors=even)
        case "naive-bayes":
            return GaussianNB(**values, priors=even)
    return XGBClassifier(**{"max_bin": 32} | values, base_score=0.5, random_state=seed, n_jobs=threads)
