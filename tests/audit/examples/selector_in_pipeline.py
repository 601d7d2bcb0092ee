from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

X, y = make_classification(n_samples=150, n_features=400, n_informative=4, random_state=5)

pipe = Pipeline(
    [
        ("select", SelectKBest(f_classif, k=20)),
        ("scale", StandardScaler()),
        ("clf", LogisticRegression()),
    ]
)
scores = cross_val_score(pipe, X, y, cv=5)
print(f"{scores.mean():.3f} +/- {scores.std():.3f}")

pipe.fit(X, y)
print("kept:", pipe["select"].get_support(indices=True))
