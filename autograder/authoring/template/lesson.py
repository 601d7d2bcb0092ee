# %% [markdown]
# # Typical baskets
#
# `orders.csv` has one row an order. A few very large baskets pull the mean up, so we want a
# summary that they cannot sway.

# %%
import pandas as pd

orders = pd.read_csv("orders.csv")
orders.describe()

# %% [markdown]
# **Your task.** Write `typical_basket(orders)`, which returns the median of `basket_eur`. It is
# graded on other orders, so compute it from the argument.


# %% answer="typical_basket"
def typical_basket(orders):
    ### BEGIN SOLUTION
    return orders["basket_eur"].median()
    ### END SOLUTION


# %% test="typical_basket"
same_as_solution(typical_basket(orders), "This should be the median basket of `orders`.")
assert typical_basket(pd.DataFrame({"basket_eur": [10.0, 20.0, 30.0]})) == 20

# %% [markdown]
# **Question (1 point).** When would the shop care about the mean instead?

# %% [markdown] written="when_the_mean" points=1
# To forecast revenue, which is the mean basket times the number of orders.
#
# - [1] Names a use that depends on the total.
