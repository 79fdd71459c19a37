"""What the name of a column says about it."""

import re

from fewlabel.tables.values import fold

ID_NAME = re.compile(r"(.*[_ .-])?(id|uuid|guid)|index|unnamed: ?\d+|__index_level_\d+__")
CODE_NAME = re.compile(r"(.*[_ .-])?(zip([_ -]?code)?|post(al)?[_ -]?code|plz|(tele)?phone([_ -]?number)?|version)")
LABEL_NAME = re.compile(
    r"(fewlabel_)*(labels?|target|class|label_(source|low|high|gaps)|confidence|suggestion|annotations)"
)
PREDICTION_NAME = re.compile(r"(.*[_ .-])?(labels?|pred|predicted|predictions?|confidence|proba|truth|gold)([_ .-].*)?")
TEXT_NAMES = {"text", "message", "body", "content", "sentence", "review", "comment", "question", "description", "tweet"}
USUAL_NAMES = {*TEXT_NAMES, "name", "title", "abstract", "subject", "category", "date", "value", "path", "url"}
USUAL_NAMES |= {"feedback", "texte", "texto", "testo", "tekst", "kommentar", "текст", "文本", "テキスト"}


def is_about_labels(column: str) -> bool:
    """Say whether a column's name suggests labels or predictions, which neither the model nor the person may see."""
    name = _in_words(column)
    return bool(LABEL_NAME.fullmatch(name) or PREDICTION_NAME.fullmatch(name))


def is_id_name(column: str) -> bool:
    return bool(ID_NAME.fullmatch(_in_words(column)))


def is_code_name(column: str) -> bool:
    """Say whether the column's digits are names, such as postcodes, and not amounts."""
    return bool(CODE_NAME.fullmatch(_in_words(column)))


def is_usual_name(cell: str) -> bool:
    name = fold(cell)
    return name in USUAL_NAMES or bool(LABEL_NAME.fullmatch(name)) or (name.count(" ") < 2 and is_id_name(cell))


def _in_words(column: str) -> str:
    """An underscore goes into a name such as userId, so that it matches as user_id does."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column))
