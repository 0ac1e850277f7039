"""The transformers among the benchmark models. Each function gives a module and its example."""

from typing import Any

import torch
import transformers

Example = tuple[torch.nn.Module, dict[str, torch.Tensor]]


class Fields(torch.nn.Module):
    """Keeps some outputs of a model that takes one tensor."""

    def __init__(self, model: Any, *fields: str) -> None:
        super().__init__()
        self.model = model
        self.fields = fields

    def forward(self, values: torch.Tensor) -> list[torch.Tensor]:
        found = self.model(values)
        return [found[field] for field in self.fields]


class TextEncoder(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


class DecodingStep(torch.nn.Module):
    """One new token after the keys and values of earlier ones."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name)

    def forward(self, input_ids: torch.Tensor, **past: torch.Tensor) -> list[torch.Tensor]:
        cache = transformers.DynamicCache(config=self.model.config)
        for layer in range(len(past) // 2):
            cache.update(past[f"key_{layer}"], past[f"value_{layer}"], layer)
        logits = self.model(input_ids=input_ids, past_key_values=cache).logits
        return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]


def distilbert() -> Example:
    tokens = torch.randint(1000, 20000, (1, 128))
    model = TextEncoder("distilbert/distilbert-base-uncased")
    return model, {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}


def vit() -> Example:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Fields(model, "logits"), {"values": torch.randn(1, 3, 224, 224)}


def dinov2() -> Example:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    return Fields(model, "last_hidden_state"), {"values": torch.randn(1, 3, 224, 224)}


def detr() -> Example:
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return Fields(model, "logits", "pred_boxes"), {"values": torch.randn(1, 3, 800, 800)}


def whisper_encoder() -> Example:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return Fields(model, "last_hidden_state"), {"values": torch.randn(1, 80, 3000)}


def gpt2_step() -> Example:
    past = {
        f"{part}_{layer}": torch.randn(1, 12, 127, 64)
        for layer in range(12)
        for part in ("key", "value")
    }
    return DecodingStep("openai-community/gpt2"), {"input_ids": torch.tensor([[464]]), **past}
