"""What a visible test cell calls to compare a result with the solution's."""


def same_as_solution(yours, hint, *, within=1e-4, drift=0, solution=None, or_else=(), sklearn=""):
    """Fail with `hint` unless a result is the solution's, or one of the others that are allowed."""
    import sys

    # Another release of scikit-learn can fit a slightly different model to the same rows.
    installed = getattr(sys.modules.get("sklearn"), "__version__", sklearn)
    if installed.split(".")[:2] != sklearn.split(".")[:2]:
        within = max(within, drift)

    def shown(value):
        value = value.tolist() if hasattr(value, "tolist") else value
        text = f"{value:.6g}" if isinstance(value, float) else repr(value)
        return text if len(text) <= 80 else f"{text[:80]} ..."

    def difference(got, wanted, name):
        if isinstance(wanted, dict):
            if not hasattr(got, "items"):
                return f"`{name}` should have the keys {list(wanted)}, but it is {shown(got)}."
            got = dict(got.items())
            if set(got) != set(wanted):
                return f"`{name}` has the keys {list(got)}, and the solution has {list(wanted)}."
            parts = [(got[key], wanted[key], f"{name}[{key!r}]") for key in wanted]
        elif isinstance(wanted, list):
            got = got.to_numpy() if hasattr(got, "to_numpy") else got
            got = got.tolist() if hasattr(got, "tolist") else got
            if not isinstance(got, (list, tuple, range)):
                return f"`{name}` should hold {len(wanted)} items, but it is {shown(got)}."
            if len(got) != len(wanted):
                return f"The length of `{name}` is {len(got)}, and the solution's is {len(wanted)}."
            parts = [(got[n], item, f"{name}[{n}]") for n, item in enumerate(wanted)]
        else:
            got = got.item() if hasattr(got, "item") and getattr(got, "size", 0) == 1 else got
            missing = got is None or str(got) in ("nan", "NaT", "<NA>")
            if missing or wanted is None:
                same = missing and wanted is None
            elif isinstance(wanted, str):
                same = str(got) == wanted
            else:
                number = isinstance(got, (int, float)) or hasattr(got, "denominator")
                same = number and abs(got - wanted) <= within * max(1, abs(wanted))
            theirs = "a missing value" if wanted is None else shown(wanted)
            return None if same else f"`{name}` is {shown(got)}, where the solution has {theirs}."
        return next(filter(None, (difference(*part) for part in parts)), None)

    allowed = [solution, *or_else]
    found = [difference(yours, wanted, "result") for wanted in allowed]
    if yours is None and solution is not None:
        raise AssertionError("Your function gives `None`. End it with `return` and the result.")
    if all(found):
        raise AssertionError(f"{hint}\n{found[0]}")
