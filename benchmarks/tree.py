"""Trees beside Weka's J48 and scikit-learn: `python -m benchmarks.tree [accuracy] [adult] [million] [scaling]`.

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
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import DATA, alternate, run, table, timed, verdict
from latentia import DecisionTree

WEKA = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
REPEATS = 5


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


def mixed(n_rows, seed=0):
    """Return six numbers, two counts and six categories, a few of them missing, and a noisy class of three."""
    generator = np.random.default_rng(seed)
    numbers, counts = generator.normal(size=(6, n_rows)), generator.poisson([[3], [40]], (2, n_rows))
    sizes = 2, 3, 5, 8, 12, 30
    codes = [generator.integers(0, size, n_rows) for size in sizes]
    effects = [np.random.default_rng(size).normal(size=size)[own] for size, own in zip(sizes, codes, strict=True)]
    signal = (
        numbers[0] * effects[2] + np.sin(2 * numbers[1]) + numbers[2] * (counts[0] > 2) + effects[3] + effects[5] / 2
    )
    y = np.digitize(signal + generator.normal(size=n_rows) / 2, [-1, 1])
    X = pd.DataFrame({f"x{at}": own for at, own in enumerate([*numbers, *counts])})
    for size, own in zip(sizes, codes, strict=True):
        X[f"c{size}"] = np.array([f"level {at}" for at in range(size)], object)[own]
    for name in "x2", "c8":
        X[name] = X[name].mask(generator.random(n_rows) < 0.02)
    return X, y


def race(title, X, y, new, cases, rounds, encoders):
    """Time whole jobs on one thread. Given a table, scikit-learn must encode it; given numbers, both start alike."""

    def encoding(encoder):
        return ColumnTransformer([("words", encoder, words_of(X))], remainder="passthrough", sparse_threshold=0)

    ordinal = encoding(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)).fit(X)
    arrays = [np.ascontiguousarray(ordinal.transform(own), np.float32) for own in (X, new)]
    inputs = {f"table; {name}": (X, new, [encoding(encoder)]) for name, encoder in encoders.items()}
    inputs["array of numbers"] = (*arrays, [])

    def row(name, algorithm, depth):
        (train, test, steps), ours = (
            inputs[name],
            DecisionTree(algorithm, max_depth=depth, reuse_numbers=True, n_jobs=1),
        )
        first = timed(lambda: ours.fit(train, y))[0]
        depth = depth or ours.depth_
        theirs = make_pipeline(*steps, DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0))
        theirs = theirs if steps else theirs[-1]
        fits = [lambda own=own: own.fit(train, y) for own in (ours, theirs)]
        fit = alternate(fits, rounds) if rounds > 1 else [first, timed(fits[1])[0]]
        predict = alternate([lambda own=own: own.predict(test) for own in (ours, theirs)], max(rounds, 3))
        times = [f"{1000 * own[0]:,.1f} / {1000 * own[1]:,.1f} = {own[1] / own[0]:.1f}×" for own in (fit, predict)]
        return (
            name,
            algorithm,
            depth,
            times[0],
            verdict(fit[1] >= 2 * fit[0]),
            times[1],
            verdict(predict[1] >= predict[0]),
        )

    for train, *_ in inputs.values():
        DecisionTree().fit(train[:2000], y[:2000])
    header = "input", "algorithm", "depth", "fit, ms: latentia / scikit-learn", "2×", "prediction, ms", "no slower"
    table(title, header, (row(*case) for case in cases))


def ordinal_encoder():
    return {"codes": OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)}


def adult():
    (X, y), new = read("adult_train.csv.gz"), read("adult_test.csv.gz")[0]
    encoders = {"one-hot": OneHotEncoder(handle_unknown="ignore", sparse_output=False)} | ordinal_encoder()
    trees = ("c4.5", 5), ("c4.5", None), ("id3", None)
    cases = [(name, *tree) for name in ("table; one-hot", "table; codes", "array of numbers") for tree in trees]
    race("Adult: 32,561 rows to fit, 16,281 to predict", X, y, new, cases, 5, encoders)


def million():
    cases = ("table; codes", "c4.5", 6), ("array of numbers", "c4.5", None)
    race("A million mixed rows", *mixed(1_000_000), mixed(1_000_000, 1)[0], cases, 1, ordinal_encoder())


def scaling():
    def row(n_rows):
        X, y = mixed(n_rows)
        seconds, model = timed(lambda: DecisionTree(n_jobs=1).fit(X, y))
        return f"{n_rows:,}", model.depth_, f"{seconds:.2f}", f"{1e9 * seconds / (n_rows * np.log2(n_rows)):.0f}"

    DecisionTree().fit(*mixed(2000))
    rows = map(row, [15_625, 62_500, 250_000, 1_000_000])
    table("A default fit as the rows grow", ["rows", "depth", "seconds", "ns / (n log₂ n)"], rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*unseen in training")
    run({"accuracy": accuracy, "adult": adult, "million": million, "scaling": scaling}, ["scikit-learn"])
