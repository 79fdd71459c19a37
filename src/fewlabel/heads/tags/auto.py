"""The default head for several labels an item. Several parts score each label; then they inform each other."""

from dataclasses import dataclass, field

from fewlabel.arrays import Floats, Ints
from fewlabel.heads.base import Examples, Head
from fewlabel.heads.located import Located
from fewlabel.heads.tags.base import TagModel, best_thresholds, doubts_about
from fewlabel.heads.tags.company import Company, fit_company
from fewlabel.heads.tags.parts import Scores, fit_scores
from fewlabel.pool import Pool
from fewlabel.pool.geometry import Coordinates, Embedding, geometry_of
from fewlabel.pool.locator import locate_examples


@dataclass(frozen=True)
class TagStack(TagModel, Located):
    embedding: Embedding
    scores: Scores
    company: Company
    beliefs: Floats | None = field(default=None, metadata={"stored": False})  # The chances on the working set.

    @property
    def work(self) -> int:
        layers = self.scores.plain, self.scores.joint, self.scores.views
        return self.embedding.work + sum(layer.work for layer in layers if layer)

    def predict(self, features: Floats) -> Floats:
        return self.predict_at(features, self.embedding(features))

    def predict_at(self, features: Floats, coordinates: Coordinates) -> Floats:
        return self.outputs(self.company(self.scores(features, coordinates)))

    def doubt(self, pool: Pool, ids: Ints) -> Floats:
        if self.beliefs is None or ids is not geometry_of(pool).ids:
            return super().doubt(pool, ids)
        return doubts_about(self.beliefs, self.thresholds)


class TagHead(Head):
    task = "multilabel"

    def __init__(self) -> None:
        self._last: tuple[Examples, Floats] | None = None

    def fit(self, pool: Pool, examples: Examples) -> TagStack:
        geometry, coordinates = geometry_of(pool), locate_examples(pool, examples.ids, examples.features)
        scores, logits = fit_scores(pool, examples, coordinates)
        company = fit_company(logits, examples.targets)
        features = pool.rows(geometry.ids if scores.needs_features else geometry.ids[:0])
        beliefs = company(scores(features, Coordinates(geometry.plain, geometry.joint)))
        model = TagStack(best_thresholds(beliefs), geometry.embedding, scores, company, beliefs)
        self._last = examples, model.outputs(company(logits))
        return model

    def unseen(self, pool: Pool, examples: Examples) -> Floats:
        if self._last is None or self._last[0] is not examples:
            twin = TagHead()
            twin.fit(pool, examples)
            return twin.unseen(pool, examples)
        return self._last[1]
