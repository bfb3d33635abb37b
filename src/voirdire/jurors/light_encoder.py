"""A BERT sentence encoder with mean pooling, run by CTranslate2. It needs no PyTorch."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2 import specs
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from voirdire.exact import Json
from voirdire.jurors.model_files import Located

_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
_ARCHITECTURE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}


class LightEncoder:
    def __init__(self, weights: Path, tokenizer: Path, config: Json, max_tokens: int) -> None:
        self.max_tokens, self._tokenizer = max_tokens, Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        with TemporaryDirectory() as converted:
            _converted(load_file(weights), config).save(converted)
            self._model = ctranslate2.Encoder(converted, compute_type="float32")

    @classmethod
    def of(cls, model: Located) -> "LightEncoder | None":
        """None if it is a model of another kind."""

        def settings(name: str) -> Any:
            return json.loads(path.read_bytes()) if (path := model.file(name)) else {}

        config, modules = (
            settings("config.json"),
            [each["type"].rpartition(".")[2] for each in settings("modules.json")],
        )
        if modules not in _MODULES or any(config.get(key) != value for key, value in _ARCHITECTURE.items()):
            return None
        pooling = [key for key, value in settings("1_Pooling/config.json").items() if "mode" in key and value]
        reading, prompts = settings("sentence_bert_config.json"), settings("config_sentence_transformers.json")
        alters_text = reading.get("do_lower_case") or prompts.get("default_prompt_name")
        if pooling != ["pooling_mode_mean_tokens"] or alters_text or "max_seq_length" not in reading:
            return None
        weights, tokenizer = model.file("model.safetensors"), model.file("tokenizer.json")
        return cls(weights, tokenizer, config, reading["max_seq_length"]) if weights and tokenizer else None

    def tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text).ids)

    def encode(self, texts: list[str]) -> list[Any]:
        vectors = []
        for text in texts:
            states = self._model.forward_batch([self._tokenizer.encode(text).ids]).last_hidden_state
            mean = np.array(states)[0].mean(axis=0)
            vectors.append(mean / np.linalg.norm(mean))
        return vectors


def _converted(stored: dict[str, Any], config: Json) -> Any:
    def joined(part: str, *layers: str) -> Any:
        return np.concatenate([stored[f"{layer}.{part}"] for layer in layers], dtype=np.float32)

    def linear(into: Any, *layers: str) -> None:
        into.weight, into.bias = joined("weight", *layers), joined("bias", *layers)

    def norm(into: Any, layer: str) -> None:
        into.gamma, into.beta = joined("weight", f"{layer}.LayerNorm"), joined("bias", f"{layer}.LayerNorm")

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    words = encoder.embeddings[0].weight = stored["embeddings.word_embeddings.weight"].astype(np.float32, copy=False)
    # Every token is of the first type, so that embedding is a constant.
    first_type = joined("weight", "embeddings.token_type_embeddings")[0]
    encoder.position_encodings.encodings = joined("weight", "embeddings.position_embeddings") + first_type
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{number}"
        linear(layer.self_attention.linear[0], *(f"{name}.attention.self.{each}" for each in ("query", "key", "value")))
        linear(layer.self_attention.linear[1], f"{name}.attention.output.dense")
        norm(layer.self_attention.layer_norm, f"{name}.attention.output")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output")
    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    # It is given ids, so the tokens need only be as many as the embeddings.
    model.register_vocabulary(list(map(str, range(len(words)))))
    model.validate()
    return model
