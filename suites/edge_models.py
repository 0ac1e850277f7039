"""The models of edge-vision.toml that have no name to be fetched by. Their weights are seeded."""

from typing import Any

import torch

# "dog." for BERT's tokenizer. Grounding DINO wants each phrase to end in a full stop.
DOG_PROMPT = [101, 3899, 1012, 102]


def unet() -> tuple[torch.nn.Module, tuple[torch.Tensor]]:
    from segmentation_models_pytorch import Unet

    model = Unet("resnext50_32x4d", encoder_weights=None)
    # Without real statistics in the batch norms, the activations would vanish.
    torch.optim.swa_utils.update_bn([torch.randn(2, 3, 256, 256)], model)
    model.seeded_weights = True
    return model, (torch.randn(1, 3, 1024, 1024),)


class Detections(torch.nn.Module):
    """Keeps the two outputs that an application reads."""

    def __init__(self, detector: torch.nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, pixel_values: torch.Tensor, input_ids: torch.Tensor) -> dict[str, Any]:
        found = self.detector(pixel_values=pixel_values, input_ids=input_ids)
        return {"logits": found.logits, "boxes": found.pred_boxes}


def grounding_dino() -> tuple[torch.nn.Module, tuple[torch.Tensor, torch.Tensor]]:
    """The Swin-T architecture, which IDEA Research publishes as grounding-dino-tiny."""
    from transformers import GroundingDinoConfig, GroundingDinoForObjectDetection

    model = Detections(GroundingDinoForObjectDetection(GroundingDinoConfig()))
    # Some start at zero, which would hide all that feeds them from the parity check.
    for matrix in model.parameters():
        if matrix.dim() > 1 and not matrix.any():
            torch.nn.init.normal_(matrix, std=0.02)
    model.seeded_weights = True
    return model, (torch.randn(1, 3, 800, 1200), torch.tensor([DOG_PROMPT]))
