"""What needs no experiment: overlap, power, prices and the design's schema."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from voirdire.audit import planner
from voirdire.design.files import Files
from voirdire.design.jurors import SERVICES
from voirdire.design.materials import Text
from voirdire.design.model import Design
from voirdire.design.validation import validate
from voirdire.errors import BadInput
from voirdire.exact import Json, sha256
from voirdire.materials.clean import without_licence
from voirdire.materials.overlap import overlap as measure_overlap
from voirdire.serial import as_dict
from voirdire.stats.rules import Rule
from voirdire.types import OverlapDict, PowerDict, PricesDict, SizeDict


def overlap(
    a: str | Path, b: str | Path, n: int = 12, encoding_a: str = "utf-8", encoding_b: str = "utf-8", blind: bool = False
) -> OverlapDict:
    """The runs of n tokens that two files share, apart from a Gutenberg licence. With `blind`, none of their words."""
    if not 1 <= n <= 100:
        raise BadInput(f"-n lies between 1 and 100, not at {n}.")
    files, texts = Files(Path()), []
    for path, encoding, flag in ((a, encoding_a, "--encoding-a"), (b, encoding_b, "--encoding-b")):
        spec = validate(Text, {"file": str(path), "encoding": encoding}, {flag: {}})
        raw = files.text(spec.file, spec.encoding, f"Name its encoding, as in {flag} latin-1.")
        texts.append(without_licence(raw).text)
    found = measure_overlap(texts[0], texts[1], n)
    return OverlapDict(
        n=n,
        tokens=found.tokens,
        shared=found.shared,
        longest_run=found.longest_run,
        run=None if blind else found.run,
        content_words=found.content_words,
        sha256=[sha256(files.data(str(path))) for path in (a, b)],
    )


def power(
    units: int,
    min_for: int = 0,
    max_against: int | None = None,
    *,
    max_for: int | None = None,
    min_against: int = 0,
    either: bool = False,
    jurors: int = 1,
    unanimous_jurors: int = 0,
    p_for: float = 0.8,
    p_against: float = 0.05,
) -> PowerDict:
    """A count rule's chance of holding: for fair coins (`null`), and for units that go for and against as given."""
    rule = Rule(min_for, max_for, min_against, max_against, unanimous_jurors, either)
    return as_dict(PowerDict, planner.rule_rates(rule, units, jurors, planner.unit_law(p_for, p_against)))


def plan_size(
    target: float = 0.8,
    alpha: float = 0.05,
    *,
    p_for: float = 0.8,
    p_against: float = 0.05,
    call_usd: Sequence[float | Decimal] = (0,),
    max_items: int | None = None,
    sign: bool = False,
) -> SizeDict:
    """The cheapest items, jurors and rule that reach a power. `call_usd` has one price for each juror on offer."""
    call_prices = [Decimal(str(price)) for price in call_usd]
    if not all(price.is_finite() and 0 <= price < 10**9 for price in call_prices):
        raise BadInput("--call-usd is an amount of dollars, such as 0.004.")
    unit = planner.unit_law(p_for, p_against)
    return as_dict(SizeDict, planner.cheapest(unit, target, alpha, call_prices, max_items, sign))


def prices(model: str, providers: Sequence[str] = (), base_url: str = SERVICES["openrouter"].url) -> PricesDict:
    """OpenRouter's current prices for a model, and the dearest that a call can meet."""
    from voirdire.dispatch.interrupt import run_to_end
    from voirdire.jurors import openrouter
    from voirdire.jurors.connection import open_session

    async def fetch() -> openrouter.Prices:
        async with open_session() as session:
            return await openrouter.prices(session, base_url.rstrip("/"), model, list(providers))

    return as_dict(PricesDict, run_to_end(fetch()))


def design_schema() -> Json:
    """The JSON Schema of `design.toml`, for an editor's completion."""
    schema = Design.model_json_schema()
    # An included file or a roster may supply these.
    schema["required"] = ["format", "title"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
