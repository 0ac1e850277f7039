"""hf:REPO, for a repository that holds a transformers model. None of its own code is run."""

from __future__ import annotations

import inspect
from typing import Any

import torch
import transformers

from runoff_worker.errors import WorkerError, cause_of, missing_module, some_of
from runoff_worker.pytorch.calls import Named
from runoff_worker.pytorch.sources.built import Built, Source
from runoff_worker.pytorch.sources.processing import timm_processing
from runoff_worker.pytorch.weights import load_weights

SEQUENCE_LENGTH = 128
IMAGE_SIZE = 224
AUDIO_SAMPLES = 16000
FUNCTION_CURE = "build the model and its inputs in file.py:function"


def build(source: Source) -> Built:
    where = {"revision": source.part, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(source.name, **where)
        model_class = transformers.AutoModel if source.without_head else _model_class(config)
        module, loading = model_class.from_pretrained(
            source.name, output_loading_info=True, **where
        )
    except Exception as error:
        if missing_module(error):
            raise
        raise WorkerError(
            f"transformers cannot load it ({cause_of(error)}); if it needs code of its own, "
            + FUNCTION_CURE
        ) from error
    module.float()
    parameters = inspect.signature(module.forward).parameters
    # One forward pass is measured, so no cache of keys and values is returned.
    constants = {"use_cache": False} if "use_cache" in parameters else {}
    built = Built(module, kwargs=_examples(module, set(parameters)) | constants)
    if source.weights:
        load_weights(module, source.weights)
    elif missing := sorted(loading["missing_keys"]):
        built.warnings.append(f"The repository lacks {some_of(missing)}, which are seeded.")
    # runoff reads the repository's other settings itself, since it does so without Python too.
    if config.model_type == "timm_wrapper":
        # transformers moves these out of timm's configuration.
        head = {"num_classes": config.num_labels, "label_names": getattr(config, "label_names", [])}
        built.processing = timm_processing(config.pretrained_cfg | head, config.num_labels)
    if "input_ids" in built.kwargs:
        built.processing.tokenizer = _tokenizer(source.name, where)
    return built


def _tokenizer(repository: str, where: dict[str, Any]) -> str:
    """As a tokenizer.json, which an older repository lacks. Empty if there is none."""
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(repository, **where)
        backend = tokenizer.backend_tokenizer
    except Exception:
        # Arrays and generated inputs need none, and text asks for --tokenizer.
        return ""
    # Without a vocabulary's file, transformers makes a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        return ""
    # transformers sets both anew in every call, whatever the file says.
    backend.no_truncation()
    backend.no_padding()
    if tokenizer.pad_token is not None:
        backend.enable_padding(
            direction=tokenizer.padding_side,
            pad_id=tokenizer.pad_token_id,
            pad_type_id=tokenizer.pad_token_type_id,
            pad_token=tokenizer.pad_token,
        )
    return str(backend.to_str())


def _model_class(config: Any) -> Any:
    """The class that the weights were saved from, so that its head is measured too."""
    if config.model_type == "timm_wrapper" and config.num_labels:
        return transformers.AutoModelForImageClassification
    architecture = next(iter(config.architectures or []), "")
    return getattr(transformers, architecture, None) or transformers.AutoModel


def _examples(module: torch.nn.Module, parameters: set[str]) -> Named:
    config = module.config
    main = module.main_input_name
    # CLIP and its kin take text and an image together.
    is_dual = hasattr(config, "vision_config") and {"input_ids", "pixel_values"} <= parameters
    inputs: Named = {}
    if main == "input_ids" or is_dual:
        inputs.update(_text_inputs(getattr(config, "text_config", config), parameters))
    if main == "pixel_values" or is_dual:
        inputs["pixel_values"] = _image(
            getattr(config, "vision_config", getattr(config, "encoder", config))
        )
    if main == "input_values":
        inputs[main] = torch.randn(1, AUDIO_SAMPLES)
    if main == "input_features" and hasattr(config, "num_mel_bins"):
        # Whisper's encoder halves the number of frames.
        inputs[main] = torch.randn(1, config.num_mel_bins, 2 * config.max_source_positions)
    if not inputs:
        raise WorkerError(f'runoff cannot make up its input "{main}"; {FUNCTION_CURE}')
    if config.is_encoder_decoder and "decoder_input_ids" in parameters:
        inputs["decoder_input_ids"] = torch.ones(1, SEQUENCE_LENGTH, dtype=torch.int64)
    return inputs


def _text_inputs(config: Any, parameters: set[str]) -> Named:
    length = min(SEQUENCE_LENGTH, getattr(config, "max_position_embeddings", SEQUENCE_LENGTH))
    ids = torch.randint(config.vocab_size, (1, length))
    # Some classifiers read their answer at the end-of-sequence token.
    end = getattr(config, "eos_token_id", None)
    if isinstance(end, int) and end < config.vocab_size:
        ids[:, -1] = end
    inputs = {"input_ids": ids}
    if "attention_mask" in parameters:
        inputs["attention_mask"] = torch.ones_like(ids)
    if "token_type_ids" in parameters and getattr(config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = torch.zeros_like(ids)
    return inputs


def _image(config: Any) -> torch.Tensor:
    if timm_size := (getattr(config, "pretrained_cfg", None) or {}).get("input_size"):
        return torch.randn(1, *timm_size)
    size = getattr(config, "image_size", IMAGE_SIZE)
    height, width = (size, size) if isinstance(size, int) else size
    return torch.randn(1, getattr(config, "num_channels", 3), height, width)
