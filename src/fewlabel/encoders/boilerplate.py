"""Sentences that most texts share, such as a preamble or a footer. They drown the rest in a text's mean vector."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=[\n。！？])")
SHORTEST_SENTENCE = 12
FEWEST_TEXTS = 10
LEAST_SHARE = 0.5
MOST_SENTENCES = 1000


def find(texts: Sequence[str]) -> list[str]:
    counts = Counter(sentence for text in texts for sentence in dict.fromkeys(map(str.strip, SENTENCE_END.split(text))))
    least = max(LEAST_SHARE * len(texts), FEWEST_TEXTS)
    return [one for one, count in counts.items() if count > least and len(one) >= SHORTEST_SENTENCE][:MOST_SENTENCES]


def without(text: str, shared: Collection[str]) -> str:
    """A text that has nothing else stays as it is."""
    if not shared:
        return text
    return "".join(sentence for sentence in SENTENCE_END.split(text) if sentence.strip() not in shared).strip() or text
