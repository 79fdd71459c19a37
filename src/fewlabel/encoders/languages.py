"""Choosing the text models for a pool, by the languages that it is in."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict

from fewlabel import recipe
from fewlabel.encoders import boilerplate
from fewlabel.encoders.base import Spec
from fewlabel.encoders.hub import ModelFiles
from fewlabel.encoders.joined import Member
from fewlabel.encoders.pytorch import WEIGHTS
from fewlabel.encoders.text import TextEncoder
from fewlabel.encoders.usage import Usage, card_prompt
from fewlabel.encoders.words import WordEncoder

ENGLISH = re.compile(
    "the|and|of|to|for|on|that|this|with|you|your|what|which|who|how|when|where|why|have|has|had|been|were|are|not|"
    "but|from|they|their|there|would|could|should|about|it|its|our|my|she|his|him|them|than|then|just|by|or|at"
)
# Common words of other languages in Latin script, and any word with an accent.
FOREIGN = re.compile(
    "der|die|das|und|nicht|ich|ist|ein|eine|mein|meine|mit|le|les|des|une|je|pas|est|et|mon|vous|el|los|las|que|por|"
    "una|mi|del|il|che|di|non|sono|uma|meu|het|een|ik|niet|mijn|och|jag|inte|og|jeg|ikke|nie|jest|bir|ve|yang|dan|"
    r"tidak|saya|ang|ng|kwa|na|ei|ja|.*[^a-z].*"
)
LETTERS = re.compile(r"[^\W\d_]+")
NOT_WORDS = re.compile(r"https?://\S+|[@#]\w+|\S+@\S+")
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 20_000, 10_000_000
JUDGED_TEXTS, JUDGED_CHARACTERS = 1000, 1000


def default_members(texts: Sequence[str], options: Spec) -> list[Member]:
    texts = list(filter(None, dict.fromkeys(texts)))
    stride = max(len(texts) // SAMPLE_TEXTS, sum(map(len, texts)) // SAMPLE_CHARACTERS) + 1
    sample = texts[::stride]
    shared = boilerplate.find(sample)
    foreign = foreign_share([boilerplate.without(text, shared) for text in sample])
    models = list(recipe.ENGLISH_MODELS) if foreign < recipe.MOST_FOREIGN else []
    if foreign >= recipe.LEAST_FOREIGN:
        models.append(recipe.MULTILINGUAL_MODEL)
    options = options | {"boilerplate": shared}
    members = [Member(TextEncoder(options | _spec(name, layers)), "text", share) for name, layers, share in models]
    return [*members, Member(WordEncoder.fit(sample), "text", recipe.WORDS_SHARE)]


def is_for_english(spec: Spec) -> bool:
    """Say whether these are the default views of an English pool."""
    models = {member["spec"]["name"] for member in spec.get("members", ())}
    return models >= {name for name, _, _ in recipe.ENGLISH_MODELS} and recipe.MULTILINGUAL_MODEL[0] not in models


def foreign_share(texts: Sequence[str]) -> float:
    """Estimate the share of the texts that are not in English."""
    from tokenizers import Tokenizer

    judged = [NOT_WORDS.sub(" ", text[:JUDGED_CHARACTERS]) for text in texts[:: len(texts) // JUDGED_TEXTS + 1]]
    worded = list(filter(None, (LETTERS.findall(text.casefold()) for text in judged)))
    latin = [words for words in worded if _is_latin("".join(words))]
    vocabulary = set()
    if latin:
        english_model, _, _ = recipe.ENGLISH_MODELS[0]
        path = ModelFiles({"name": english_model}).require("tokenizer.json")
        vocabulary = set(Tokenizer.from_file(str(path)).get_vocab())
    return 1 - sum(_is_english(words, vocabulary) for words in latin) / len(worded) if worded else 0


def _is_latin(letters: str) -> bool:
    return sum(unicodedata.name(letter, "").startswith("LATIN") for letter in letters[:200]) > 0.7 * len(letters[:200])


def _is_english(words: list[str], vocabulary: set[str]) -> bool:
    """Common words settle it. Without any, a text is English if the English model knows enough of its words."""
    english, foreign = (sum(bool(common.fullmatch(word)) for word in words) for common in (ENGLISH, FOREIGN))
    known = sum(word in vocabulary for word in words) / len(words)
    return english >= foreign if english else known >= (0.9 if foreign else 0.45)


def _spec(name: str, layers: Sequence[int]) -> Spec:
    usage = Usage(recipe.PIECE_TOKENS, reads_all=True, prompt=card_prompt(name))
    return {"name": name, "weights": WEIGHTS, "layers": list(layers), "usage": asdict(usage)}
