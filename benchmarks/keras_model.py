"""Writes Keras's MobileNetV2 with seeded weights.

build/tensorflow/bin/python benchmarks/keras_model.py mobilenet.keras
"""

import sys

import keras

keras.utils.set_random_seed(0)
model = keras.applications.MobileNetV2(weights=None, classifier_activation=None)
# With real statistics in its batch norms, the activations neither vanish nor grow.
for layer in model.layers:
    if isinstance(layer, keras.layers.BatchNormalization):
        layer.momentum = 0.0
model(keras.random.normal((8, 224, 224, 3), seed=0), training=True)
model.save(sys.argv[1])
