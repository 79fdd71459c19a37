"""The text of one document: plain text, Markdown, HTML, PDF, Word or e-mail."""

import re
import threading
import zipfile
from collections.abc import Callable
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, cast

from fewlabel.tables.source import LONGEST_CELL, read_text
from fewlabel.tables.values import storable

if TYPE_CHECKING:
    from email.message import EmailMessage

LARGEST_MARKUP = 64 * 2**20  # The most bytes in a text, a web page, an e-mail or the XML of a Word file.
LARGEST_WORD_FILE = 2**30  # The most bytes that a Word file may unpack to, with its pictures.
MOST_PAGES = 10_000
DEEPEST_MAIL = 50
DEEPEST_HTML = 20_000  # The time to parse grows with the square of the depth, and is half a second here.

# These are the reasons for which a document is left out.
DAMAGED = "damaged"
EMPTY = "empty"
ENCRYPTED = "encrypted"
ENCRYPTED_OR_OLD = "encrypted, or in Word's old format"
NO_TEXT = "PDF with no text (a scan needs OCR first)"
NOT_TEXT = "not text in a known encoding"
TOO_DEEP = "nested too deeply"
TOO_LARGE = "too large"

UNSEEN_TAGS = ["script", "style", "noscript", "template", "svg", "iframe", "noembed", "noframes", "xml"]
BLOCK_TAGS = (
    "address,article,aside,blockquote,caption,center,dd,details,div,dl,dt,fieldset,figcaption,figure,footer,form,"
    "h1,h2,h3,h4,h5,h6,header,hr,legend,li,main,nav,ol,option,p,pre,section,summary,table,title,tr,ul,br"
)
# These tags need no end tag, so they say nothing of the depth.
UNCLOSED_TAGS = "area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|source|td|th|tr|wbr"
NESTING_TAG = re.compile(rf"<(/?)(?!(?:{UNCLOSED_TAGS})\b)[a-z][^<>]*+(?<!/)>", re.IGNORECASE)
BREAK = "\u2029"  # This marks the end of a paragraph, since a new line in HTML is only a space.

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
WORD_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
WORD_REPEATS = ("{*}Fallback", "{*}moveFrom")  # A text box is stored twice, and so is a text that was moved.

_pdfium = threading.Lock()  # PDFium crashes if two threads call it, even for different documents.


class UnreadableError(Exception):
    """A document gives no text. The message says what it is instead."""


def document_text(path: Path) -> str:
    try:
        if not path.stat().st_size:
            raise UnreadableError(EMPTY)
        text = EXTRACTORS[path.suffix.lower().strip()](path)
    except UnreadableError:
        raise
    except PermissionError as error:
        raise UnreadableError("closed to this user") from error
    except UnicodeError as error:
        raise UnreadableError(NOT_TEXT) from error
    except RecursionError as error:
        raise UnreadableError(TOO_DEEP) from error
    except Exception as error:  # The parsers fail in many ways on a damaged file, and one file must not stop the rest.
        raise UnreadableError(DAMAGED) from error
    if not (text := re.sub(r"\r\n?", "\n", text).strip()):
        raise UnreadableError(EMPTY)
    return storable(text)


def _require_size(size: int, most: int = LARGEST_MARKUP) -> None:
    if size > most:
        raise UnreadableError(TOO_LARGE)


def _plain_text(path: Path) -> str:
    _require_size(path.stat().st_size)
    return read_text(path)


def _page_text(path: Path) -> str:
    return _html_text(_plain_text(path))


def _html_text(html: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    depths = accumulate(-1 if tag[1] else 1 for tag in NESTING_TAG.finditer(html))
    if any(depth > DEEPEST_HTML for depth in depths):
        raise UnreadableError(TOO_DEEP)
    page = LexborHTMLParser(html)
    page.strip_tags(UNSEEN_TAGS)
    for tags, gap in ((BLOCK_TAGS, BREAK), ("td,th,button,label", " ")):
        for node in page.css(tags):
            node.insert_before(gap)
            node.insert_after(gap)
    paragraphs = (" ".join(paragraph.split()) for paragraph in (page.root.text() if page.root else "").split(BREAK))
    return "\n".join(filter(None, paragraphs))


def _pdf_text(path: Path) -> str:
    with _pdfium:
        pages = _pdf_pages(path)
    # PDFium writes this character for a hyphen that divides a word at the end of a line.
    if not (text := "\n".join(pages).replace("\x02", "")).strip():
        raise UnreadableError(NO_TEXT)
    return text


def _pdf_pages(path: Path) -> list[str]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise UnreadableError(ENCRYPTED if is_locked else DAMAGED) from error
    pages, length = [], 0
    # Everything is closed here, since the garbage collector would call PDFium without the lock.
    with closing(document):
        _require_size(len(document), MOST_PAGES)
        for page in document:
            with closing(page), closing(page.get_textpage()) as characters:
                pages.append(characters.get_text_bounded())
            length += len(pages[-1])
            if length > 2 * LONGEST_CELL:  # This is surely more than is kept, whatever the line ends.
                break
    return pages


def _word_text(path: Path) -> str:
    """Read the XML itself, since `Document.paragraphs` lacks tables, text boxes, form fields and tracked insertions."""
    import docx

    with path.open("rb") as file:
        if file.read(len(OLE_SIGNATURE)) == OLE_SIGNATURE:
            raise UnreadableError(ENCRYPTED_OR_OLD)
        parts = zipfile.ZipFile(file).infolist()
        _require_size(sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels"))))
        _require_size(sum(part.file_size for part in parts), LARGEST_WORD_FILE)
        body = docx.Document(file).element.body
    for node in list(body.iter("{*}pPr", *WORD_REPEATS)):  # A paragraph's properties hold its tab stops.
        node.clear()
    nodes = body.iter("{*}t", *(f"{{*}}{name}" for name in WORD_MARKS))
    return "".join(WORD_MARKS.get(node.tag.rpartition("}")[2]) or node.text or "" for node in nodes)


def _mail_text(path: Path) -> str:
    from email import message_from_bytes, policy

    _require_size(path.stat().st_size)
    mail = message_from_bytes(path.read_bytes().removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not mail.keys():
        raise UnreadableError(DAMAGED)
    return f"{mail.get('subject', '')}\n\n{_mail_body(mail, 0)}"


def _mail_body(part: EmailMessage, depth: int) -> str:
    """Unlike `get_body`, this also finds the text after an attachment, and passes over a blank plain version."""
    kind = part.get_content_type()
    if depth > DEEPEST_MAIL:
        raise UnreadableError(TOO_DEEP)
    if kind == "multipart/encrypted" or part.get_param("smime-type") == "enveloped-data":
        raise UnreadableError(ENCRYPTED)
    if kind == "message/rfc822":  # This is a forwarded e-mail.
        inner = cast("EmailMessage", part.get_payload(0))
        return f"{inner.get('subject', '')}\n\n{_mail_body(inner, depth + 1)}".strip()
    if part.is_attachment() or part.get_filename():
        return ""
    if kind in ("text/plain", "text/html"):
        text = cast(bytes, part.get_payload(decode=True)).decode(part.get_content_charset("utf-8"), "replace")
        return _html_text(text) if kind == "text/html" else text.strip()
    if not kind.startswith("multipart/"):
        return ""
    if not part.is_multipart():
        raise UnreadableError(DAMAGED)
    parts = cast("list[EmailMessage]", part.get_payload())
    if kind != "multipart/alternative":
        return "\n\n".join(filter(None, (_mail_body(inner, depth + 1) for inner in parts)))
    plain_first = sorted(parts, key=lambda version: version.get_content_type() != "text/plain")
    versions = [_mail_body(inner, depth + 1) for inner in plain_first]
    # A much shorter version only says that the e-mail needs HTML.
    return next((text for text in versions if 1.5 * len(text) >= max(map(len, versions))), "")


EXTRACTORS: dict[str, Callable[[Path], str]] = {
    ".txt": _plain_text,
    ".md": _plain_text,
    ".markdown": _plain_text,
    ".html": _page_text,
    ".htm": _page_text,
    ".pdf": _pdf_text,
    ".docx": _word_text,
    ".eml": _mail_text,
}
