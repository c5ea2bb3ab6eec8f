"""The scores of the `logs` fixture, worked out with plain Python."""

import math

ROLES = {"categorical": ["user", "site", "tags"], "numeric": ["price"]}
FLAGS = ["--categorical", "user,site,tags", "--numeric", "price"]


def scores(logs, weights, bias=0.0):
    weight_of = dict(zip(weights["feature"].to_pylist(), weights["weight"].to_pylist(), strict=True))

    def score(row):
        names = [f"user={row['user']}", f"site={row['site']}", *(f"tags={tag}" for tag in row["tags"])]
        return math.fsum([bias, weight_of["price"] * (row["price"] or 0), *(weight_of.get(name, 0) for name in names)])

    return [score(row) for row in logs.to_pylist()]
