"""The processing that a library states for its model, as runoff's settings."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

FILTERS = ["nearest", "bilinear", "bicubic", "lanczos"]


@dataclasses.dataclass
class Processing:
    # Each value as it would be typed after its option.
    settings: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    # The content of a tokenizer.json.
    tokenizer: str = ""
    # Where runoff's steps will differ from the library's.
    warnings: list[str] = dataclasses.field(default_factory=list)

    def set(self, **settings: Any) -> None:
        for key, value in settings.items():
            values = value if isinstance(value, (list, tuple)) else [value]
            self.settings[key] = [str(x).lower() if isinstance(x, bool) else str(x) for x in values]

    def set_filter(self, name: str) -> None:
        self.set(filter=name if name in FILTERS else "bilinear", antialias=True)
        if name not in FILTERS:
            self.warnings.append(f"The model resizes with the {name} filter; bilinear is used.")

    def set_classes(self, names: Sequence[str], count: int | None) -> None:
        """The names of the pretrained model, which serve only a head of the same `count`."""
        if len(names) == count:
            self.set(classes=list(names))


def timm_processing(config: Mapping[str, Any], class_count: int) -> Processing:
    """What timm's transform for evaluation does with a `pretrained_cfg`."""
    import timm.data

    steps = timm.data.resolve_data_config(pretrained_cfg=config)
    _, height, width = steps["input_size"]
    mode, fraction = steps["crop_mode"], steps["crop_pct"]
    processing = Processing()
    processing.set(task="classify" if class_count else "embed", scores="softmax")
    processing.set(size=[height, width], mean=steps["mean"], std=steps["std"])
    processing.set_filter(steps["interpolation"])
    if mode == "squash":
        processing.set(resize="stretch")
        is_exact = fraction == 1
    elif mode == "border":
        processing.set(resize="letterbox", pad=round(255 * sum(steps["mean"]) / len(steps["mean"])))
        is_exact = False
    else:
        processing.set(resize="crop", crop_fraction=min(fraction, 1))
        is_exact = fraction <= 1
    if not is_exact:
        processing.warnings.append(
            f"timm's {mode} crop of {fraction:g} to {height}x{width} has no exact setting; "
            f"--resize {processing.settings['resize'][0]} is the nearest, and is used."
        )
    processing.set_classes(config.get("label_names") or _imagenet_names(config), class_count)
    return processing


def _imagenet_names(config: Mapping[str, Any]) -> list[str]:
    """With their WordNet ids, by which ImageNet's folders are named."""
    import timm.data

    subset = timm.data.infer_imagenet_subset(dict(config))
    if not subset:
        return []
    try:
        info = timm.data.ImageNetInfo(subset)
    except FileNotFoundError:
        return []
    return [f"{name} {info.label_name_to_description(name)}" for name in info.label_names()]
