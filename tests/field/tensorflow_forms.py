"""Writes the contract's CNN into the folder given, with its channels last and other names."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

folder = Path(sys.argv[1])
weights = np.load(folder / "weights.npz")

picture, extra = keras.Input((10, 12, 3), name="picture"), keras.Input((5,), name="extra")
convolution = keras.layers.Conv2D(6, 3, activation="relu", use_bias=False)
dense = keras.layers.Dense(5, use_bias=False)
features = convolution(picture)
scores = dense(keras.layers.GlobalAveragePooling2D()(features)) + extra
convolution.set_weights([weights["kernel"].transpose(2, 3, 1, 0)])
dense.set_weights([weights["matrix"]])
model = keras.Model([picture, extra], [scores, features])
model.save(folder / "net.keras")
model.export(folder / "saved")
(folder / "net.tflite").write_bytes(
    tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved")).convert()
)

random = np.random.default_rng(0)
converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved"))
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.inference_input_type = converter.inference_output_type = tf.int8
converter.representative_dataset = lambda: (
    {
        "picture": random.standard_normal((1, 10, 12, 3), np.float32),
        "extra": random.standard_normal((1, 5), np.float32),
    }
    for _ in range(100)
)
(folder / "int8.tflite").write_bytes(converter.convert())

converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved"))
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.target_spec.supported_types = [tf.float16]
(folder / "fp16.tflite").write_bytes(converter.convert())
