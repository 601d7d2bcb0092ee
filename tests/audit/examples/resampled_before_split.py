import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.utils import resample

df = pd.read_csv("churn.csv").drop(columns=["plan", "payment_method", "postcode"]).fillna(0)
stay, leave = df[df.churn == 0], df[df.churn == 1]
leave = resample(leave, n_samples=len(stay), random_state=2)
df = pd.concat([stay, leave]).reset_index(drop=True)

X_train, X_test, y_train, y_test = train_test_split(
    df.drop(columns="churn"), df.churn, test_size=0.2
)
rf = RandomForestClassifier(n_estimators=30).fit(X_train, y_train)
print("F1", f1_score(y_test, rf.predict(X_test)))
