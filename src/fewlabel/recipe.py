"""The default learner's tuned constants. docs/default-learner.md explains them, and how they were chosen."""

# Raise this when a constant or a formula changes, so that cached results are computed again.
VERSION = 4

# Plain coordinates (pool/basis.py).
LANDMARKS_UNDER = 64  # Features that are narrower than this gain kernel features.
WIDE = 1024  # Wider features are cut to half as many principal components.
SPHERE_HEIGHT = 0.3  # The constant coordinate that is added before an item is brought to unit length.
LANDMARKS = 384
LANDMARK_SHARPNESS = 1.5
LINEAR_SHARE = 0.5  # The weight of the columns themselves beside the kernel features.

# Joint coordinates (pool/geometry.py).
WHITENING_NEIGHBOURS = 10
WHITENING_FLOOR = 0.5  # As a share of the mean eigenvalue.
GRAPH_NEIGHBOURS = 12
LINK_DECAY = 2.5
EIGENVECTORS = 256
DIFFUSION = 0.988  # An eigenvector's weight is (1 − DIFFUSION × λ) ^ −SPECTRAL_POWER.
SPECTRAL_POWER = 0.6
GRAPH_WEIGHT = 1.1

# The dense layers and their stack (heads/auto.py, heads/stacking.py).
PLAIN_PENALTY, PLAIN_BIAS = 1 / 35, 0.4
JOINT_PENALTY, JOINT_BIAS = 1 / 50, 0.07
PRIOR_WEIGHTS = (0.09, 0.63, 0.33)  # For the plain layer, the joint layer and the mixture.
TABLE_WEIGHTS = (0.05, 0.3, 0.1, 0.55)  # For the same three, and the part for tables.
WEIGHT_PRECISION = 4.0  # How firmly the stack's weights are held to those.

# The mixture (heads/mixture.py).
MIXTURE_STEPS = 3
MIXTURE_SHRINKAGE = 0.12
LABEL_WEIGHT = 3.5  # A labelled item counts as this many unlabelled ones.
MIXTURE_SCALE = 0.6  # Features are not Gaussian, so the exact likelihood is too sure.
ANCHORING = 1.35  # The weight of the other parts' logits in each step.
RARE_SHARE = 0.2  # A class with under this share of the mean number of labels is presumed to be rare.

# The part for tables (heads/columns.py).
NARROW = 64  # In a table, fewer columns than this have more than two values.
WIDEST_TABLE = 512  # This counts the indicators of categories too.
KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # The quantiles at which each column has a soft step.
STEP_WIDTH = 0.4  # In standard deviations.
COLUMNS_PENALTY = 1 / 10
LEAST_RELEVANCE = 0.05
COLUMNS_CENTRES = 400
COLUMNS_SHARPNESS = 1.2

# Selection (strategies/auto.py).
COVERED_POWER = 2.3  # The power of the doubt about the items that a pick covers.
OWN_POWER = 0.55  # The power of the doubt about the pick itself.
CLUSTERS_PER_CLASS = 6  # It sets the width of the covering kernel.
LASTING_COVER = 0.7  # An item that is still in doubt beside an earlier label deserves another.
SCOUT_SHARE = 0.05  # The share of picks that come from outside the working set.
EARLY_ITEMS = 30  # Among these, a cluster beyond a wide empty stretch comes first.
WIDE_STRETCH = 2.5
FIRST_ITEMS, FIRST_SPREAD = 12, 3  # The first picks also favour distance from the others, to this power.
DOUBT_SHARPNESS = 0.86  # A factor on the logits from which the doubt is computed.

# Several views (heads/views.py, pool/blocks.py).
JOINED_WIDTH = 384  # The views are joined, and cut to this many principal components.
JOINED_WEIGHTS = (0.1, 0.35, 0.45)  # These take the place of PRIOR_WEIGHTS.
VIEW_WEIGHT, COLUMNS_WEIGHT = 0.15, 0.3  # The prior weights of each view's own layer, and of the part for tables.
VIEW_PENALTY, VIEW_BIAS = 1 / 35, 0.1
KEYWORDS_PER_CLASS = 5  # Before any answer, this many words are expected to tell a class from the rest.
KEYWORD_STRETCH = 1.0  # What such a word counts in the layer on the words, where a whole text counts 1.

# Several labels an item (heads/tags/).
PLAIN_RIDGE, JOINT_RIDGE, VIEW_RIDGE = 1.5, 0.6, 0.6  # The penalties of the parts that are fitted by least squares.
STRETCH_POWER = 0.4  # A label's scores are divided by this power of how common it is among the answers.
LEAST_KNOWN = 0.25  # For that, a late label counts as if at least this share of the answers spoke of it.
SPREAD_ITEMS, SPREAD_STEPS = 8000, 2
SPREAD_SHARE = 0.7  # A label is drawn to this share of the items that it is expected to have.
SPREAD_SHARPNESS, SPREAD_SCALE = 6, 1 / 8
KEYWORDS_PER_LABEL, KEYWORD_TRUST = 10, 0.7
# The prior weights. The parts that are fitted by least squares share the first in the proportions of the next three.
TAG_RIDGE_WEIGHT, TAG_PLAIN_SHARE, TAG_JOINT_SHARE, TAG_VIEW_SHARE = 10.0, 3.0, 2.0, 1.0
TAG_SPREAD_WEIGHT, TAG_KEYWORD_WEIGHT, TAG_BIAS = 2.2, 1.5, -3.8
TAG_WEIGHT_SPREAD, OWN_BIAS = 1.5, 1.4  # How far the weights, and each label's own bias, may stray.
COMPANY_CENTRE = -3.0  # A label's own slope turns its logit about this value.
# How far the weights may stray: of the bias, the slope, the labels that go with a label, all others, and the strongest.
COMPANY_SPREAD = (0.5, 0.15, 1.5, 0.5, 0.3)
OWN_LINE = (0.5, 0.2)  # For each label's own bias and slope.
MICRO_WEIGHT = 1.5  # The thresholds count micro F1 this many times as much as macro F1.
LOWEST_THRESHOLD = 0.05
RARITY_POWER = 0.25  # The doubt about a label is divided by this power of the number of items that have it.
TAG_DOUBT_POWER = 0.8

# Ranking in a search (heads/relevance.py, training/ranking.py, training/terms.py).
FOUND_WEIGHT, REJECTED_WEIGHT = 1.2, 0.8  # For each found item, what it weighs and what all rejected ones weigh.
REJECTED_SCORE = 0.1  # A rejected item was picked as a likely one, so it still scores above the pool's mean of 0.
TERM_SHARES = (0.4, 0.43, 0.17)  # For the words, their stems, and the title.
TOPICS, TOPIC_WEIGHT = 64, 0.22
ENCODER_TERMS, MOST_ENCODER_WEIGHT = 35, 1.5  # The encoders weigh as much as the terms, for texts with this many.
DESCRIPTION_TRUST, NAME_TRUST, SOURCE_TRUST = 0.3, 0.05, 0.3  # The most that each adds to a score.

# The pace of a search (goals/pacing.py).
# Draws begin after a run of picks with no find. It is as long as these shares of the proof and of the picks before it.
PATIENCE_PER_DRAW, PATIENCE_PER_PICK, LEAST_PATIENCE = 0.16, 0.13, 20
PATIENCE_COST, LEAST_SPARED = 0.04, 0.08  # It is longer if that adds no more than this share to the proof's cost.
SCOUT_AFTER, PICKS_PER_SCOUT = 30, 10  # After this many picks with no find, one in so many looks for another kind.
LEFT_PER_LATE_FIND, LEFT_PER_FIND, LEAST_LEFT = 3.0, 0.02, 0.5  # The terms of the estimate of what is left.
ESTIMATE_WEIGHT = 1.5  # That estimate counts as this many finds among the draws.
PICKS_PER_FIND, LATE_FINDS = 10, 0.7  # What a forecast expects an item to cost, and the draws to find.

# Texts that nearly equal labelled ones (training/lookalikes.py).
LOOKALIKE_LENGTH = 200  # In characters. Shorter texts are close because they mean the same, not by a shared passage.
LOOKALIKE_DISTANCE = 0.25  # This is a squared distance. Between two random items it is 2 on average.
LOOKALIKE_REACH = 0.5  # The labels within this squared distance then count as evidence.
LOOKALIKE_DIRECTIONS = 128

# The views of a new project (encoders/). A model has its name, the layers that it gives, and each layer's share.
ENGLISH_MODELS = (("intfloat/e5-small-v2", (8, 10, 12), 0.8), ("sentence-transformers/all-MiniLM-L6-v2", (6,), 0.7))
MULTILINGUAL_MODEL = ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", (10, 12), 1.1)
WORDS_SHARE, PICTURE_SHARE, COLUMNS_SHARE = 0.8, 3.0, 1.0
LEAST_FOREIGN, MOST_FOREIGN = 0.04, 0.6  # Between these shares of texts in other languages, all the models serve.
PIECE_TOKENS = 128  # A longer text is read in pieces.
VOCABULARY = (2048, 8192)  # The fewest and the most terms in the view of words.
VOCABULARY_PER_TERM = 4  # Between those, the vocabulary is this many times as large as one text's.

# Items that are unlike the project's (novelty/, training/added.py).
NOVELTY_WIDTH = 512  # Wider features are folded to this width.
NOVELTY_WHITENING_NEIGHBOURS, NOVELTY_WHITENING_FLOOR = 5, 1.0
NOVELTY_NEIGHBOURS = 3  # An item's distance is that to so many of the project's items.
SPACING_NEIGHBOURS, SPACING_POWER = 10, 0.3  # It is divided by this power of the distances among so many around it.
CLASS_SPREAD_FLOOR = 0.2  # As a share of the typical variance within the classes.
# Each sign's weight, and the spreads by which it may exceed the usual for free. The signs are that distance, the
# distance from the mean, having no class, and the distance from the nearest class.
SIGNS = ((1.0, 0.0), (3.0, 2.5), (0.5, 0.0), (0.4, 0.0))
SIGN_SHARPNESS = 1.5  # The larger this is, the less one familiar sign makes up for another that is strange.
COLUMN_REACH = 0.5  # A number is far outside its column's range if it is beyond it by this share of the range.
FIRST_PER_ROOT = 2.0  # Of a batch that has drifted, this many times the root of its excess items are asked first.
SUSPECTS = 3  # They are chosen from this many times as many of its strangest items.
LASTING_NEED = 0.1  # An item that one of them covers counts this much towards the next.
