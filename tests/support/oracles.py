"""Each kernel in plain numpy and float64, written from its definition."""

import numpy as np


def tpsw(spectrum, half_width, gap, threshold):
    spectrum = np.asarray(spectrum, float)
    distance = np.abs(np.subtract.outer(np.arange(len(spectrum)), np.arange(len(spectrum))))
    neighbours = (gap <= distance) & (distance <= half_width)

    def means(values):
        return (neighbours * values).sum(axis=1) / neighbours.sum(axis=1)

    mean = means(spectrum)
    return spectrum / means(np.where(spectrum > threshold * mean, mean, spectrum))


def lstm(arrays, features):
    """With int8 activations, and exact tanh."""
    a = {name: values.astype(float) for name, values in arrays.items() if not name.startswith("test.")}

    def int8(x, step):
        return np.rint(x / step).clip(-127, 127) * step

    def norm(x, name):
        return (x - x.mean()) / np.sqrt(x.var() + 1e-5) * a[f"{name}.gain"] + a[f"{name}.bias"]

    def dense(x, name):
        return a[f"{name}.scale"] * (a[f"{name}.weights"] @ x) + a.get(f"{name}.bias", 0)

    def sigmoid(x):
        return 0.5 + 0.5 * np.tanh(x / 2)

    hidden, cell = np.zeros((2, 2, len(a["output_norm.gain"])))
    out = []
    for row in features:
        x = int8(norm((row - a["feature_mean"]) / a["feature_spread"], "input_norm"), a["steps"][0])
        for n, name in enumerate(["lstm1", "lstm2"]):
            gates = dense(x, f"{name}.input") + dense(int8(hidden[n], 1 / 127), f"{name}.recurrent")
            i, o, f, g = np.split(gates, 4)
            cell[n] = sigmoid(f) * cell[n] + sigmoid(i) * np.tanh(g)
            hidden[n] = sigmoid(o) * np.tanh(cell[n])
            x = int8(hidden[n], 1 / 127)
        x = int8(norm(hidden[1], "output_norm") + hidden[0], a["steps"][1])
        x = int8(dense(x, "head1").clip(0), a["steps"][2])
        x = int8(dense(x, "head2").clip(0), a["steps"][3])
        out.append(sigmoid(dense(x, "head3")[0]))
    return np.array(out)
