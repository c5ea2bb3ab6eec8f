"""`from_sklearn` gives scikit-learn's own probabilities, or refuses and names the step."""

import datetime
import itertools
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import weightjoin as wj
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_extraction import DictVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn", "ignore::FutureWarning:sklearn")

ROWS = 200
CATEGORICAL = ["site", "hour", "is_new"]
NUMERIC = ["price", "age"]


def logs():
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "site": random.choice(["ads", "blog", "mail", "news", "shop"], ROWS, p=[0.03, 0.3, 0.03, 0.3, 0.34]),
            "hour": random.choice([-1, 0, 1, 7], ROWS, p=[0.4, 0.03, 0.27, 0.3]),
            "is_new": random.random(ROWS) < 0.4,
            "price": random.normal(5, 2, ROWS),
            "age": random.integers(18, 80, ROWS),
        }
    )


def labels(count=ROWS):
    return np.random.default_rng(2).integers(0, 2, count)


def fit(data, *steps, classifier=None, y=None):
    """A pipeline whose steps are called first, second and so on, and last."""
    named = [*zip(["first", "second", "third"], steps, strict=False)]
    last = LogisticRegression(max_iter=30) if classifier is None else classifier
    return Pipeline([*named, ("last", last)]).fit(data, labels(len(data)) if y is None else y)


def column_of(*values, dtype=object):
    return pd.DataFrame({"c": pd.Series(list(itertools.islice(itertools.cycle(values), ROWS)), dtype=dtype)})


def table_of(rows):
    return pa.table({key: [row.get(key) for row in rows] for key in {key: None for row in rows for key in row}})


def probabilities(model, table):
    return model.score(table, columns=["probability"])["probability"].to_numpy()


@pytest.fixture
def convert(tmp_path):
    numbers = itertools.count()
    return lambda pipeline, **keywords: wj.from_sklearn(pipeline, output=tmp_path / f"{next(numbers)}.wj", **keywords)


@pytest.fixture
def agrees(convert):
    def check(pipeline, data, table=None, of_class=1, **keywords):
        found = probabilities(convert(pipeline, **keywords), data if table is None else table)
        np.testing.assert_allclose(found, pipeline.predict_proba(data)[:, of_class], rtol=0, atol=1e-12)

    return check


@pytest.fixture
def refuses(tmp_path):
    def check(pipeline, message, **keywords):
        with pytest.raises(wj.UsageError, match=message):
            wj.from_sklearn(pipeline, output=tmp_path / "refused.wj", **keywords)
        assert not (tmp_path / "refused.wj").exists()

    return check


def test_importing_weightjoin_does_not_import_scikit_learn():
    code = "import sys, weightjoin; assert not {'sklearn', 'scipy', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


class TestClassifier:
    @pytest.mark.parametrize("is_sparse", [False, True])
    @pytest.mark.parametrize(
        "make",
        [
            LogisticRegression,
            lambda: LogisticRegression(solver="liblinear", intercept_scaling=3),
            lambda: LogisticRegression(fit_intercept=False),
            lambda: LogisticRegressionCV(Cs=[0.5, 2], cv=2),
            lambda: SGDClassifier(loss="log_loss", alpha=0.1, average=True, random_state=0),
            lambda: SGDClassifier(loss="log_loss", penalty="l1", alpha=100, random_state=0),
        ],
    )
    def test_alone_on_numbers(self, agrees, make, is_sparse):
        data = logs()[["price", "age", "is_new"]]
        classifier = make().fit(data, labels())
        agrees(classifier.sparsify() if is_sparse else classifier, data)

    @pytest.mark.parametrize(
        ("classifier", "message"),
        [
            (SGDClassifier(loss="modified_huber", random_state=0), "logistic function"),
            (SGDClassifier(loss="hinge", random_state=0), "logistic function"),
            (LinearSVC(), "not a classifier that"),
            (CalibratedClassifierCV(LogisticRegression(), cv=2), "not a classifier that"),
            (type("Subclass", (LogisticRegression,), {})(), "not a classifier that"),
            (GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2), "best_estimator_"),
        ],
    )
    def test_other_classifiers(self, refuses, classifier, message):
        refuses(fit(logs()[NUMERIC], classifier=classifier), f"step 'last' .*{message}")

    def test_unusable_fits(self, refuses):
        data = logs()[NUMERIC]
        refuses(LogisticRegression(), "the LogisticRegression is not fitted")
        refuses(fit(data, y=np.arange(ROWS) % 3), "'last' .* 3 classes")
        narrow = SGDClassifier(loss="log_loss", random_state=0)
        refuses(fit(data.astype("float32"), classifier=narrow), "'last' .* float32")
        broken = fit(data)
        broken[-1].coef_[0, 0] = np.nan
        refuses(broken, "'last' .* not finite")
        refuses(Pipeline([("only", "passthrough")]), "no classifier")
        refuses("model.pkl", "the str is not a classifier")

    @pytest.mark.parametrize("classes", [[0, 1], [-1, 1], [False, True], [0.0, 1.0]])
    def test_usual_classes_give_no_warning(self, convert, classes):
        pipeline = fit(logs()[NUMERIC], y=np.array(classes)[labels()])
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            convert(pipeline)

    def test_positive_class(self, agrees, refuses):
        data = logs()[NUMERIC]
        pipeline = fit(data, StandardScaler(), y=np.array(["click", "skip"])[labels()])
        with pytest.warns(wj.JobWarning, match="probability of 'skip'") as caught:
            agrees(pipeline, data)
        assert caught[0].filename == __file__
        agrees(pipeline, data, of_class=0, positive_class="click")
        agrees(pipeline, data, positive_class="skip")
        agrees(fit(data), data, of_class=0, positive_class=0)
        refuses(pipeline, "not among the classes", positive_class=1)


class TestOneHot:
    @pytest.mark.parametrize("handle_unknown", ["error", "ignore", "infrequent_if_exist", "warn"])
    @pytest.mark.parametrize("drop", [None, "first", "if_binary", ["news", 1, True]])
    @pytest.mark.parametrize("rare", [{}, {"min_frequency": 20}])
    def test_options(self, agrees, handle_unknown, drop, rare):
        data = logs()[CATEGORICAL]
        pipeline = fit(data, OneHotEncoder(handle_unknown=handle_unknown, drop=drop, **rare))
        if handle_unknown != "error":
            data.loc[:9, "site"] = "unseen"
            data.loc[5:14, "hour"] = 99
            data.loc[20:24, "site"] = None
        agrees(pipeline, data)

    @pytest.mark.parametrize("drop", [None, "first", "if_binary"])
    @pytest.mark.parametrize("most", [1, 2])
    def test_few_outputs(self, agrees, drop, most):
        data = logs()
        encoder = OneHotEncoder(max_categories=most, drop=drop, handle_unknown="infrequent_if_exist")
        pipeline = fit(data, ColumnTransformer([("hot", encoder, CATEGORICAL)], remainder="passthrough"))
        data.loc[:9, "site"] = "unseen"
        agrees(pipeline, data)

    def test_unseen_adds_nothing_where_scikit_learn_fails(self, convert):
        pipeline = fit(column_of("a", "b", "c"), OneHotEncoder())
        found = probabilities(convert(pipeline), column_of("z", "a"))
        np.testing.assert_allclose(found[0], pipeline[-1].predict_proba(np.zeros((1, 3)))[0, 1], rtol=0, atol=1e-12)

    @pytest.mark.parametrize(
        ("values", "dtype"),
        [
            (["a", None, "nan", "None", "<empty-cell>"], object),
            (["a", np.nan, "b"], object),
            (["a", "", "b"], object),
            (["a", None, "b"], "str"),
            (["a", None, "b"], "category"),
            (["a b", " a", "a\tb", "a\nb", '"a"', "a\\nb", "é=,"], object),
            ([-0.0, 7.0, np.nan, 1e15], float),
            ([1, 7, np.nan], "float32"),
            ([1, 2**64 - 1, 2**64 - 2], "uint64"),
            ([1, 7, None], "Int64"),
            ([True, False, None], "boolean"),
            ([True, False, None], object),
            ([True, False, False], bool),
        ],
    )
    def test_spelling(self, agrees, values, dtype):
        data = column_of(*values, dtype=dtype)
        agrees(fit(data, OneHotEncoder()), data)

    @pytest.mark.parametrize(
        "values", [["a"] * 9 + ["b", np.nan], [1.0] * 9 + [2.0, np.nan], [np.nan] * 9 + [1.0, 2.0]]
    )
    def test_missing_among_infrequent(self, agrees, values):
        data = column_of(*values, dtype=None)
        agrees(fit(data, OneHotEncoder(min_frequency=30, handle_unknown="infrequent_if_exist")), data)

    @pytest.mark.parametrize("columns", [CATEGORICAL, ["hour", "is_new"]])
    def test_polars(self, agrees, columns):
        data = pl.from_pandas(logs()[columns])
        agrees(fit(data, OneHotEncoder()), data)

    def test_given_categories(self, agrees):
        data = logs()[["site"]]
        agrees(fit(data, OneHotEncoder(categories=[["shop", "never", "ads"]], handle_unknown="ignore")), data)

    @pytest.mark.parametrize("values", [["a", None, np.nan], ["a", "", None]])
    def test_empty_cells_that_weigh_differently(self, refuses, values):
        refuses(fit(column_of(*values), OneHotEncoder()), "'first' .* different weights in the column 'c'")

    def test_empty_cells_that_weigh_the_same(self, agrees):
        data = column_of(*["a"] * 9, "", None)
        agrees(fit(data, OneHotEncoder(min_frequency=30)), data)

    @pytest.mark.parametrize("values", [[1, "1", "a"], [True, "true", "a"]])
    def test_categories_that_spell_alike(self, refuses, values):
        # Only some versions of scikit-learn can fit categories of mixed types.
        pipeline = fit(column_of("a", "b", "c"), OneHotEncoder())
        pipeline[0].categories_ = [np.array(values, dtype=object)]
        refuses(pipeline, "'first' .* same cell")

    @pytest.mark.parametrize(
        ("values", "dtype"),
        [
            ([0.5, 1], float),
            ([2.0**53, 1], float),
            ([datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)], object),
            (["2020-01-01", "2020-01-02"], "datetime64[ns]"),
        ],
    )
    def test_categories_without_a_spelling(self, refuses, values, dtype):
        refuses(fit(column_of(*values, dtype=dtype), OneHotEncoder()), "'first' .* 'c'.* text")

    def test_after_another_step(self, refuses):
        refuses(fit(logs()[["age"]], StandardScaler(), OneHotEncoder()), "'second' .* earlier step")

    def test_many_categories(self, agrees):
        data = pd.DataFrame({"c": [f"user{number}" for number in range(100_000)]})
        pipeline = fit(data[:9], OneHotEncoder(categories=[data["c"].tolist()], handle_unknown="infrequent_if_exist"))
        pipeline[-1].coef_[0] = np.random.default_rng(3).normal(size=len(data))
        agrees(pipeline, data[::97])


class TestNames:
    def test_names_that_would_collide(self, agrees):
        data = pd.DataFrame(
            {"a": ["b=c", "d"] * 99, "a=b": ["c", "e", "f"] * 66, "a=d": np.arange(198) / 99, "a:": 1.0}
        )
        columns = ColumnTransformer([("hot", OneHotEncoder(), ["a", "a=b"])], remainder="passthrough")
        agrees(fit(data, columns), data)

    @pytest.mark.parametrize("name", ["p*", "pric[e]", "pric?", "price,age", " price", "pri\\ce"])
    def test_a_name_is_not_a_pattern(self, agrees, convert, name):
        data = logs().assign(**{name: np.arange(ROWS) % 3})
        columns = ColumnTransformer([("hot", OneHotEncoder(), [name]), ("raw", "passthrough", [name])])
        pipeline = fit(data, columns)
        agrees(pipeline, data)
        with pytest.raises(wj.Error, match="no column"):
            probabilities(convert(pipeline), logs())

    def test_an_empty_name(self, refuses):
        refuses(fit(pd.DataFrame({"": np.arange(ROWS)})), "name is empty")

    def test_arrays(self, agrees):
        data = logs()[["hour", "price", "age"]].to_numpy()
        columns = ColumnTransformer([("hot", OneHotEncoder(), [0])], remainder=StandardScaler())
        agrees(fit(data, columns), data, pd.DataFrame(data, columns=["x0", "x1", "x2"]))


class TestScaler:
    @pytest.mark.parametrize("with_mean", [False, True])
    @pytest.mark.parametrize("with_std", [False, True])
    def test_options(self, agrees, with_mean, with_std):
        data = logs()[NUMERIC].assign(constant=3.0)
        agrees(fit(data, StandardScaler(with_mean=with_mean, with_std=with_std)), data)

    @pytest.mark.parametrize("is_sparse", [False, True])
    def test_after_an_encoder(self, agrees, is_sparse):
        data = logs()[CATEGORICAL]
        encoder = OneHotEncoder(sparse_output=is_sparse, min_frequency=20, drop="first", handle_unknown="warn")
        pipeline = fit(data, encoder, StandardScaler(with_mean=not is_sparse), StandardScaler(with_mean=False))
        data.loc[:9, "site"] = "unseen"
        agrees(pipeline, data)

    def test_large_means(self, agrees, refuses):
        data = logs()[["price"]]
        y = data["price"] + labels() * 4 > 7
        agrees(fit(data + 4000, StandardScaler(), y=y), data + 4000)
        refuses(fit(data + 1e6, StandardScaler(), y=y), "'first' .* lose digits")

    def test_float32(self, agrees, refuses):
        data = logs()[CATEGORICAL]
        exact = LogisticRegression(solver="liblinear")
        agrees(fit(data, OneHotEncoder(dtype=np.float32), classifier=exact), data)
        scaled = fit(data, OneHotEncoder(dtype=np.float32), StandardScaler(with_mean=False), classifier=exact)
        refuses(scaled, "'second' .* fewer than 64 bits")

    def test_a_missing_number_counts_as_zero(self, convert):
        data = logs()[NUMERIC]
        pipeline = fit(data, StandardScaler())
        found = probabilities(convert(pipeline), data.assign(price=np.nan))
        np.testing.assert_allclose(found, pipeline.predict_proba(data.assign(price=0.0))[:, 1], rtol=0, atol=1e-12)


class TestComposition:
    @pytest.mark.parametrize("remainder", ["drop", "passthrough", StandardScaler()])
    @pytest.mark.parametrize(
        "selector",
        [
            ["hour", "site"],
            [1, -5],
            slice(0, 2),
            slice("site", "hour"),
            [True, True, False, False, False],
            make_column_selector(pattern="site|hour"),
        ],
    )
    def test_selectors(self, agrees, selector, remainder):
        parts = [("none", SimpleImputer(), []), ("hot", OneHotEncoder(), selector), ("out", "drop", ["age"])]
        agrees(fit(logs(), ColumnTransformer(parts, remainder=remainder)), logs())

    def test_dropped_columns_are_not_needed(self, agrees):
        agrees(fit(logs(), ColumnTransformer([("hot", OneHotEncoder(), ["site"])])), logs(), logs()[["site"]])

    def test_nesting_weights_and_shared_columns(self, agrees):
        hot = Pipeline([("skip", "passthrough"), ("hot", OneHotEncoder(sparse_output=False)), ("z", StandardScaler())])
        rare = OneHotEncoder(max_categories=2, handle_unknown="infrequent_if_exist")
        inner = ColumnTransformer([("z", StandardScaler(), ["price"])], remainder="passthrough")
        columns = ColumnTransformer(
            [("a", hot, CATEGORICAL), ("b", rare, ["site"]), ("c", inner, ["hour", "price"])],
            remainder="passthrough",
            transformer_weights={"a": 0.3, "c": -2, "remainder": 0.01},
        )
        last = Pipeline([("skip", None), ("model", LogisticRegression())])
        agrees(fit(logs(), "passthrough", columns, classifier=last), logs())

    @pytest.mark.parametrize("output", ["default", "pandas"])
    def test_encoding_after_a_selection(self, agrees, output):
        select = ColumnTransformer([("keep", "passthrough", ["is_new", "hour"]), ("z", StandardScaler(), ["price"])])
        encoder = OneHotEncoder(sparse_output=False, max_categories=3, handle_unknown="infrequent_if_exist")
        encode = ColumnTransformer([("hot", encoder, [0, 1])], remainder="passthrough")
        agrees(fit(logs(), select.set_output(transform=output), encode.set_output(transform=output)), logs())

    @pytest.mark.parametrize(
        "step", [SimpleImputer(), FunctionTransformer(np.abs), type("Subclass", (StandardScaler,), {})()]
    )
    def test_other_transformers(self, refuses, step):
        columns = ColumnTransformer([("numbers", Pipeline([("odd", step)]), NUMERIC)])
        refuses(fit(logs(), columns), rf"'first__numbers__odd' \({type(step).__name__}\) is not a")

    def test_steps_that_were_fitted_apart(self, refuses):
        data = logs()[NUMERIC]
        last = ("last", LogisticRegression().fit(data.to_numpy(), labels()))
        refuses(Pipeline([("z", StandardScaler()), last]), "'z' .* not fitted")
        refuses(Pipeline([("z", StandardScaler().fit(data[["age"]])), last]), "'last' .* 2 columns, but is given 1")
        scaler = StandardScaler().set_output(transform="pandas").fit(data)
        swapped = ColumnTransformer([("all", "passthrough", NUMERIC)]).fit(data[NUMERIC[::-1]])
        refuses(Pipeline([("z", scaler), ("pick", swapped), last]), "'pick' .* other columns")

    def test_keywords(self, convert, refuses):
        data = logs()[NUMERIC]
        pipeline = fit(data)
        model = convert(pipeline, id_column="age", negative_rate=0.1, threads=1)
        odds = 0.1 * np.exp(pipeline.decision_function(data))
        np.testing.assert_allclose(probabilities(model, data), odds / (1 + odds), rtol=0, atol=1e-12)
        refuses(pipeline, "no keyword `bias`", bias=1)
        refuses(pipeline, "only for .* DictVectorizer", numeric=["price"])


class TestDicts:
    @pytest.mark.parametrize("options", [{}, {"sort": False, "sparse": False}, {"separator": "::"}])
    def test_text_numbers_booleans_and_lists(self, agrees, options):
        rows = logs().to_dict("records")
        for number, row in enumerate(rows):
            row["tags"] = ["x", "y", "x"][: number % 4]
            del row[["site", "price", "age"][number % 3]]
        pipeline = fit(rows, DictVectorizer(**options), StandardScaler(with_mean=False))
        rows += [{"site": "unseen"}, {"site": None}, {"site": ""}]
        agrees(pipeline, rows, table_of(rows))

    def test_a_separator_in_a_category(self, agrees, refuses):
        rows = [{"url": "q=1", "site": "a"}, {"url": "q=2", "price": 2}, {"url": "home"}] * 9
        pipeline = fit(rows, DictVectorizer())
        refuses(pipeline, "'first' .* 'url=q=1'.* categorical=")
        agrees(pipeline, rows, table_of(rows), categorical="url")
        refuses(pipeline, "no feature for 'typo'", categorical=["url", "typo"])
        refuses(pipeline, "no feature for 'typo'", categorical=["url"], numeric=["typo"])

    def test_keys_that_share_a_feature(self, agrees):
        rows = [{"a": "b=c"}, {"a=b": "c"}, {"a": "d", "a=b": "e"}, {"a=d": 2.5}] * 9
        agrees(fit(rows, DictVectorizer()), rows, table_of(rows), categorical=["a", "a=b"], numeric=["a=d"])

    @pytest.mark.parametrize("separator", ["_", ""])
    def test_a_separator_that_names_often_hold(self, agrees, refuses, separator):
        rows = [{"site": "a", "site_rank": 1}, {"site": "b", "site_rank": 3}] * 9
        pipeline = fit(rows, DictVectorizer(separator=separator))
        refuses(pipeline, "'first' .* both categorical= and numeric=", categorical=["site"])
        agrees(pipeline, rows, table_of(rows), categorical=["site"], numeric=["site_rank"])

    @pytest.mark.parametrize(
        ("rows", "options", "message"),
        [
            ([{"a": "x"}, {"a": 2}], {}, "both text and numbers"),
            ([{"a": "x"}, {"a": ""}], {}, "empty text"),
            ([{1: 2.0}, {2: 1.0}], {}, "the key 1"),
            ([{"a": 0.1}, {"a": 2}], {"dtype": np.float32}, "float32"),
            ([{"a": 0.1}, {"a": 2}], {"dtype": int}, "int"),
        ],
    )
    def test_refusals(self, refuses, rows, options, message):
        exact = LogisticRegression(solver="liblinear")
        refuses(fit(rows * 9, DictVectorizer(sparse=False, **options), classifier=exact), f"'first' .*{message}")

    def test_on_a_column_of_dicts(self, refuses):
        columns = ColumnTransformer([("dicts", DictVectorizer(), "c")])
        refuses(fit(column_of({"a": 1}, {"b": 2}), columns), "'first__dicts' .* first step")
