"""Trees beside Weka's J48 and scikit-learn: `python -m benchmarks.tree [PART ...]`.

The parts are accuracy, tuned, adult, million and scaling.
J48 needs Java and `weka.jar`, at $WEKA_JAR or where Debian puts it.
"""

import os
import re
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, RepeatedStratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.harness import DATA, alternate, run, table, timed, verdict
from latentia import DecisionTree, RegressionTree

WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
REPEATS = 5
TREES = {  # the first three grow one tree, as scikit-learn does; the defaults also cross-validate its size
    "c4.5": lambda **shared: DecisionTree(confidence=0.25, shrinkage=0, **shared),
    "id3": lambda **shared: DecisionTree("id3", reuse_numbers=True, **shared),
    "regression": lambda **shared: RegressionTree(prune=False, shrinkage=0, min_samples_leaf=1, **shared),
    "default c4.5": DecisionTree,
    "default regression": RegressionTree,
}


def read(name):
    frame = pd.read_csv(DATA / "trees" / name)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def words_of(X):
    return [name for name in X if X[name].dtype.kind not in "if"]


def write_arff(path, X, y, levels):
    frame = pd.concat([X, y], axis=1)
    kinds = {name: "{" + ",".join(map(repr, levels[name])) + "}" if name in levels else "numeric" for name in frame}
    header = "".join(f"@attribute {name!r} {kind}\n" for name, kind in kinds.items())
    path.write_text(f"@relation r\n{header}@data\n{frame.to_csv(header=False, index=False, na_rep='?')}")


def j48(train, test=None, seed=1):
    """Return J48's accuracy, on `test` or by 10 folds; its leaves; those of them that rows reach; and its seconds."""
    X = pd.concat([pd.concat(part, axis=1) for part in filter(None, [train, test])])
    levels = {name: sorted(X[name].dropna().unique()) for name in words_of(X)}
    with tempfile.TemporaryDirectory() as folder:
        command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-s", str(seed)]
        for flag, part in ("-t", train), ("-T", test):
            if part:
                write_arff(Path(folder, f"{flag[1]}{len(command)}.arff"), *part, levels)
                command += [flag, Path(folder, f"{flag[1]}{len(command)}.arff")]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    leaves = int(re.search(r"Number of Leaves\s*:\s*(\d+)", said)[1])
    accuracy = float(re.findall(r"\nCorrectly Classified Instances\s+\S+\s+(\S+)", said)[-1]) / 100
    return accuracy, leaves, leaves - said.count("(0.0)"), float(re.search(r"build model: (\S+)", said)[1])


def accuracy():
    if not (WEKA.is_file() and shutil.which("java")):
        return print("\nJ48 is skipped: Java or weka.jar is missing.")

    def folded(name):
        X, y = read(f"{name}.csv")
        ours = cross_val_score(
            DecisionTree(), X, y, cv=RepeatedStratifiedKFold(n_splits=10, n_repeats=REPEATS, random_state=0)
        )
        runs, leaves = [j48((X, y), seed=seed) for seed in range(REPEATS)], DecisionTree().fit(X, y).n_leaves_
        theirs = np.mean([own[0] for own in runs])
        met = ours.mean() >= theirs - 0.01 and leaves <= runs[0][1]
        return name, f"{ours.mean():.2%}", f"{theirs:.2%}", leaves, *runs[0][1:3], verdict(met)

    def held_out(name, train, test):
        seconds, model = timed(lambda: DecisionTree(n_jobs=1).fit(*train))
        error, theirs = 1 - model.score(*test), j48(train, test)
        cells = f"{error:.2%}", f"{1 - theirs[0]:.2%}", model.n_leaves_, *theirs[1:3], f"{seconds:.2f}", theirs[3]
        return name, *cells, verdict(error <= 0.155 and model.n_leaves_ <= theirs[1])

    header = "latentia", "J48", "leaves", "J48's", "of those, not empty"
    rows = map(folded, ["vote", "car", "mushroom"])
    table(f"Accuracy by {REPEATS} times 10 folds", ["table", *header, "within a point"], rows)
    parts = read("adult_train.csv.gz"), read("adult_test.csv.gz")
    whole = [(X.dropna(), y[X.notna().all(axis=1)]) for X, y in parts]
    rows = (held_out(*case) for case in [("all", *parts), ("complete", *whole)])
    return table("Test error on adult", ["rows", *header, "seconds", "J48's", "15.5%"], rows)


def tuned():
    """The default fit beside scikit-learn's search over ten penalties in ten folds, on the same arrays."""

    def searched(tree, scoring, loss_at_root):
        return GridSearchCV(tree, {"ccp_alpha": loss_at_root * np.geomspace(1e-4, 0.1, 10)}, scoring=scoring, cv=folds)

    def row(name, X, y, ours, theirs, quality):
        fit = alternate([lambda own=own: own.fit(X, y) for own in (ours, theirs)], 1)
        leaves = f"{ours.n_leaves_} / {theirs.best_estimator_.get_n_leaves()}"
        return name, ratio_text(fit), leaves, quality(ours), quality(theirs)

    def probabilities(model):
        found = model.predict_proba(new)
        return f"log loss {log_loss(truth, found):.3f}, AUC {roc_auc_score(truth, found[:, 1]):.3f}"

    def explained(model):
        return f"10-fold R² {r2_score(mpg, cross_val_predict(model, cars, mpg, cv=folds)):.3f}"

    folds = KFold(10, shuffle=True, random_state=0)
    train, test = (pd.read_csv(DATA / "trees" / f"credit_{part}.csv") for part in ("train", "test"))
    y, truth = train.pop("Status"), test.pop("Status")
    X, new = as_arrays(train, test)
    cars = pd.read_csv(DATA / "trees" / "mpg.csv").drop(columns="name")
    mpg = cars.pop("mpg")
    cars = as_arrays(cars, cars)[0]
    classifier = searched(DecisionTreeClassifier(criterion="entropy", random_state=0), "neg_log_loss", 1)
    regressor = searched(DecisionTreeRegressor(random_state=0), "neg_mean_squared_error", mpg.var())
    cases = [
        ("credit", X, y, DecisionTree(n_jobs=1), classifier, probabilities),
        ("mpg", cars, mpg, RegressionTree(n_jobs=1), regressor, explained),
    ]
    header = "table", "fit, ms: latentia / scikit-learn", "leaves", "latentia on new rows", "scikit-learn"
    table("A size chosen by cross-validation, on the same arrays", header, (row(*case) for case in cases))


def mixed(n_rows, seed=0):
    """Return six numbers, two counts and six categories, with a few gaps; a noisy class of three; and its number."""
    generator = np.random.default_rng(seed)
    numbers, counts = generator.normal(size=(6, n_rows)), generator.poisson([[3], [40]], (2, n_rows))
    sizes = 2, 3, 5, 8, 12, 30
    codes = [generator.integers(0, size, n_rows) for size in sizes]
    effects = [np.random.default_rng(size).normal(size=size)[own] for size, own in zip(sizes, codes, strict=True)]
    signal = (
        numbers[0] * effects[2] + np.sin(2 * numbers[1]) + numbers[2] * (counts[0] > 2) + effects[3] + effects[5] / 2
    )
    number = signal + generator.normal(size=n_rows) / 2
    X = pd.DataFrame({f"x{at}": own for at, own in enumerate([*numbers, *counts])})
    for size, own in zip(sizes, codes, strict=True):
        X[f"c{size}"] = np.array([f"level {at}" for at in range(size)], object)[own]
    for name in "x2", "c8":
        X[name] = X[name].mask(generator.random(n_rows) < 0.02)
    return X, np.digitize(number, [-1, 1]), number


def encoding(X, name="codes"):
    if name == "one-hot":
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    else:
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return ColumnTransformer([("words", encoder, words_of(X))], remainder="passthrough", sparse_threshold=0)


def as_arrays(X, new):
    codes = encoding(X).fit(X)
    return [np.ascontiguousarray(codes.transform(own), np.float32) for own in (X, new)]


def ratio_text(seconds):
    return f"{1000 * seconds[0]:,.1f} / {1000 * seconds[1]:,.1f} = {seconds[1] / seconds[0]:.1f}×"


def race(title, cases, rounds):
    """Time whole jobs on one thread. A case has its rows to fit and predict, its tree and depth, and any encoding."""

    def row(train, y, test, tree, depth, encoder=None):
        ours = TREES[tree](max_depth=depth, n_jobs=1)
        ours.fit(train[:2000], y[:2000]).predict(test[:2000])  # compiles
        first = timed(lambda: ours.fit(train, y))[0]
        depth = depth or ours.depth_
        if isinstance(ours, RegressionTree):
            theirs = DecisionTreeRegressor(max_depth=depth, random_state=0)
        else:
            theirs = DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0)
        if encoder:
            theirs = make_pipeline(encoding(train, encoder), theirs)
        fits = [lambda own=own: own.fit(train, y) for own in (ours, theirs)]
        fit = alternate(fits, rounds) if rounds > 1 else [first, timed(fits[1])[0]]
        predict = alternate([lambda own=own: own.predict(test) for own in (ours, theirs)], max(rounds, 3))
        name = f"{tree}; {encoder}" if encoder else tree
        fit_cells = ratio_text(fit), verdict(fit[1] >= 2 * fit[0])
        return name, depth, *fit_cells, ratio_text(predict), verdict(predict[1] >= predict[0])

    header = "tree", "depth", "fit, ms: latentia / scikit-learn", "2×", "prediction, ms", "no slower"
    table(title, header, (row(*case) for case in cases))


def adult():
    (X, y), new = read("adult_train.csv.gz"), read("adult_test.csv.gz")[0]
    train, test = as_arrays(X, new)
    others, new_others = as_arrays(X.drop(columns="age"), new.drop(columns="age"))
    trees = ("c4.5", 5), ("c4.5", None), ("id3", None)
    cases = [(train, y, test, *tree) for tree in trees]
    cases += [(others, X["age"], new_others, "regression", depth) for depth in (5, None)]
    race("Adult, one tree on the same arrays", cases, 5)
    cases = [(train, y, test, "default c4.5", None), (others, X["age"], new_others, "default regression", None)]
    race("Adult, a default fit against one tree", cases, 3)
    cases = [(X, y, new, *tree, encoder) for encoder in ("one-hot", "codes") for tree in trees]
    race("Adult, one tree from a table that scikit-learn must encode", cases, 5)


def million():
    (X, y, number), new = mixed(1_000_000), mixed(1_000_000, 1)[0]
    train, test = as_arrays(X, new)
    cases = [(train, y, test, "c4.5", None), (train, number, test, "regression", None)]
    race("A million rows, one tree on the same arrays", cases, 1)
    cases = [(train, y, test, "default c4.5", None), (train, number, test, "default regression", None)]
    race("A million rows, a default fit against one tree", cases, 1)


def scaling():
    def row(n_rows):
        X, y, _ = mixed(n_rows)
        seconds, model = timed(lambda: DecisionTree(n_jobs=1).fit(X, y))
        return f"{n_rows:,}", model.depth_, f"{seconds:.2f}", f"{1e9 * seconds / (n_rows * np.log2(n_rows)):.0f}"

    DecisionTree().fit(*mixed(2000)[:2])
    rows = map(row, [15_625, 62_500, 250_000, 1_000_000])
    table("A default fit as the rows grow", ["rows", "depth", "seconds", "ns / (n log₂ n)"], rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*unseen in training")
    run(
        {"accuracy": accuracy, "tuned": tuned, "adult": adult, "million": million, "scaling": scaling}, ["scikit-learn"]
    )
