"""The paper's own figures."""

from skerry.training.radar.paper.results import Published

FCM, DBSCAN, TSA, SINGLE, RESIDUAL = "FCM", "DBSCAN", "TSA", "Single LSTM", "Residual LSTM"

TABLE_9 = {
    FCM: Published(0.6527, 0.6511, 0.5870, 0.5766, 0.0611, (0.5063, 0.6987)),
    DBSCAN: Published(0.7547, 0.7867, 0.7047, 0.7070, 0.0791, (0.5374, 0.7777)),
    TSA: Published(0.6960, 0.6901, 0.6406, 0.6277, 0.1410, (0.4728, 0.9034)),
    SINGLE: Published(0.8801, 0.8761, 0.8470, 0.8421, 0.1317, (0.6211, 0.9959)),
    RESIDUAL: Published(0.9041, 0.8947, 0.8760, 0.8717, 0.0998, (0.7459, 0.9827)),
}

# Each variant's name, the part of the recipe that it switches off, and its mean macro-F1.
TABLE_1 = (
    ("Whole network", None, 0.9995),
    ("No ΔTOA", "delta_toa", 0.7679),
    ("No LayerNorm", "layer_norm", 1.0),
    ("No residual sum", "residual", 0.9996),
    ("No class weights", "class_weights", 0.9993),
    ("No augmentation", "augmentation", 1.0),
)

TABLE_10_MACRO_F1 = 0.9821
