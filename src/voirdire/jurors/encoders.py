"""Loading local models: by the extra `light` where that can run them, and otherwise by the extra `local`."""

from functools import cache
from importlib.util import find_spec
from typing import Any, Protocol

from voirdire.errors import BadInput
from voirdire.jurors.model_files import Located, not_loaded


class Encoder(Protocol):
    """Turns sentences into vectors of length 1."""

    max_tokens: int

    def tokens(self, text: str) -> int: ...
    def encode(self, texts: list[str]) -> list[Any]: ...


class TorchEncoder:
    def __init__(self, model: Located) -> None:
        self.model = load_with_torch("SentenceTransformer", model)
        self.max_tokens = int(self.model.max_seq_length)

    def tokens(self, text: str) -> int:
        return len(self.model.tokenizer(text, verbose=False)["input_ids"])

    def encode(self, texts: list[str]) -> list[Any]:
        return list(self.model.encode(texts, normalize_embeddings=True, show_progress_bar=False))


def has_light() -> bool:
    return all(map(find_spec, ("ctranslate2", "safetensors", "tokenizers", "huggingface_hub")))


def has_torch() -> bool:
    return find_spec("sentence_transformers") is not None


def extra_needed(extra: str) -> BadInput:
    return BadInput(f"This local juror needs the extra `{extra}`. In a clone of voirdire: pip install '.[{extra}]'")


@cache
def load_encoder(model: Located) -> Encoder:
    if not has_light():
        return TorchEncoder(model)
    from voirdire.jurors.light_encoder import LightEncoder

    try:
        return LightEncoder.of(model) or TorchEncoder(model)
    except (OSError, ValueError) as error:
        raise not_loaded(model.place, error) from None


@cache
def load_with_torch(kind: str, model: Located) -> Any:
    if not has_torch():
        raise extra_needed("local")
    import sentence_transformers
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        # Half precision, in which some models are stored, is three times slower on a CPU.
        return getattr(sentence_transformers, kind)(
            model.place, revision=model.commit, model_kwargs={"dtype": "float32"}
        )
    except (OSError, ValueError) as error:
        raise not_loaded(model.place, error) from None
