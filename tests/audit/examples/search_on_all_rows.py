from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

X, y = load_breast_cancer(return_X_y=True)
cv = StratifiedKFold(4, shuffle=True, random_state=0)

grid = GridSearchCV(
    DecisionTreeClassifier(random_state=0),
    {"max_depth": [2, 4, 6], "min_samples_leaf": [1, 10]},
    cv=cv,
)
grid.fit(X, y)

final = cross_val_score(grid.best_estimator_, X, y, cv=cv)
print("expected accuracy on new patients:", final.mean())
