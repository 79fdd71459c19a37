"""Folders of documents, pictures and tables, as people bring them."""

import os
import shutil
import zipfile
from email.message import EmailMessage

import docx
import pytest
from conftest import TOPICS, fill_in, read_csv, write_csv
from docx.oxml import parse_xml
from PIL import Image

from fewlabel import FewlabelError, Project
from fewlabel.tables import READERS, read
from fewlabel.tables.folders import documents, walking
from fewlabel.tables.folders.file_kinds import TABLE_SUFFIXES
from fewlabel.tables.source import LONGEST_CELL

MODEL = "Xenova/all-MiniLM-L6-v2"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, shade=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (9, 9), (shade, 0, 0)).save(path, "PNG")


def pdf(*pages, trailer=""):
    """The bytes of a PDF. Each page is a list of lines."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for lines in pages:
        stream = "BT /F1 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        resources = "/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body, offsets = "%PDF-1.4\n", ""
    for number, one in enumerate(objects, 1):
        offsets += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{one}\nendobj\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{offsets}"
    table += f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>"
    return f"{body}{table}\nstartxref\n{len(body)}\n%%EOF".encode()


def text_of(tmp_path, name, content):
    return documents.document_text(put(tmp_path / name, content))


def paths(source):
    return source.cells("path")


@pytest.fixture
def letters(tmp_path, text_model):
    """Twelve short documents of three kinds, in one folder a topic."""
    for topic, things in TOPICS.items():
        folder = tmp_path / "letters" / topic
        put(folder / "0.txt", f"We talked about {things[0]} all day")
        put(folder / "1.txt", f"Is there any news on {things[1]}?")
        put(folder / "2.html", f"<p>I really do like <b>{things[2]}</b></p>")
        put(folder / "3.pdf", pdf([f"Tell me more about {things[3]}"]))
    return tmp_path / "letters"


@pytest.fixture
def sorted_letters(tmp_path, letters):
    return Project.create(tmp_path / "project", letters, label="folder", encoder=MODEL)


def test_html_keeps_its_words_and_paragraphs_and_loses_its_code(tmp_path):
    html = """<title>Menu</title><style>p {color: red}</style><script>let a = "<p>no</p>"</script><!-- no -->
        <h1>Fish &amp; chips</h1>Un<b>believ</b>ably
        <i>good</i><br>and cheap<ul><li>cod<li>plaice</ul><table><tr><td>small<td>4<tr><td>large<td>6</table>Bye"""
    expected = "Menu\nFish & chips\nUnbelievably good\nand cheap\ncod\nplaice\nsmall 4\nlarge 6\nBye"
    assert text_of(tmp_path, "a.html", html) == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("windows-1251", "cp1251", "Да"),
        ("koi8-r", "koi8-r", "Да"),
        ("iso-8859-2", "iso-8859-2", "Łódź"),
        ("iso-8859-1", "cp1252", "Café for 3 €"),
        ("shift_jis", "sjis", "日本語"),
        ("utf-8", "utf-8-sig", "Café"),
        ("utf-16", "utf-16", "Café"),
    ],
)
def test_html_is_read_in_its_charset(tmp_path, declared, encoding, text):
    assert text_of(tmp_path, "a.htm", f'<meta charset="{declared}"><p>{text}'.encode(encoding)) == text


def test_a_pdf_gives_all_its_pages_with_divided_words_joined(tmp_path):
    content = pdf(["The annual re-", "port is late.", "Sorry."], [], ["Page three"])
    assert text_of(tmp_path, "a.PDF", content) == "The annual report is late.\nSorry.\n\nPage three"


def test_word_gives_tables_insertions_and_text_boxes_once_and_in_order(tmp_path):
    document = docx.Document()
    document.add_paragraph("Before\tall").paragraph_format.tab_stops.add_tab_stop(1000)
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Merged"
    table.cell(1, 0).text = "Left"
    table.cell(1, 1).add_table(1, 1).cell(0, 0).text = "Inner"
    box = "<w:txbxContent><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:txbxContent>"
    tracked = f"""<w:p xmlns:w="{docx.oxml.ns.nsmap["w"]}" xmlns:mc="urn:compatibility">
        <w:del><w:r><w:delText>Deleted</w:delText></w:r></w:del><w:ins><w:r><w:t>Inserted</w:t></w:r></w:ins>
        <w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>
        </w:p>"""
    document.add_paragraph()._p.addnext(parse_xml(tracked))
    document.save(tmp_path / "a.docx")
    lines = documents.document_text(tmp_path / "a.docx").split("\n")
    assert list(filter(None, lines)) == ["Before\tall", "Merged", "Left", "Inner", "Inserted", "Boxed"]


@pytest.mark.parametrize(
    ("plain", "body"), [("Schöne Grüße", "Schöne Grüße"), (" ", "Rich\ntext"), (None, "Rich\ntext")]
)
def test_an_email_gives_its_subject_and_one_body_but_no_attachments(tmp_path, plain, body):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Rückfrage", "a@example.org"
    if plain:
        mail.set_content(plain, charset="iso-8859-1", cte="quoted-printable")
    mail.add_alternative("<p>Rich<p>text", subtype="html")
    mail.add_attachment("Attached", filename="a.txt")
    assert text_of(tmp_path, "a.eml", bytes(mail)) == f"Rückfrage\n\n{body}"


def nested_mail(depth):
    return "".join(f"Content-Type: multipart/mixed; boundary=b{level}x\n\n--b{level}x\n" for level in range(depth))


def test_every_document_that_gives_no_text_is_named_with_its_reason(tmp_path):
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<00><00>]"
    reasons = {
        "scan.pdf": (pdf([]), "PDF with no text"),
        "locked.pdf": (pdf(["Secret"], trailer=lock), "encrypted"),
        "cut.pdf": (pdf(["Hello"])[:60], "damaged"),
        "cut.docx": (b"PK\x03\x04 and no more", "damaged"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        "locked.eml": ("Subject: Hi\nContent-Type: multipart/encrypted; boundary=b\n\n--b\n\nx\n--b--", "encrypted"),
        "noise.eml": (bytes(range(128, 256)), "damaged"),
        "noise.txt": (bytes(range(256)) * 9, "not text"),
        "nothing.pdf": (b"", "empty"),
        "blank.md": (" \n", "empty"),
        "code.html": ("<script>run()</script>", "empty"),
        "deep.html": ("<div>" * 500_000 + "x", "nested too deeply"),
        "deep.eml": (nested_mail(60) + "\nx", "nested too deeply"),
        "deeper.eml": (nested_mail(3000) + "\nx", "nested too deeply"),
    }
    for name, (content, _) in reasons.items():
        put(tmp_path / name, content)
    put(tmp_path / "good.md", "# Fine\r\n")
    source = read(tmp_path)
    assert [list(row) for row in source.rows] == [["good.md", "", "# Fine"]]
    for name, (_, reason) in reasons.items():
        assert [reason in note for note in source.notes if repr(name) in note] == [True], name
    with pytest.raises(FewlabelError, match=r"PDF with no text.*scan\.pdf"):
        read(tmp_path / "scan.pdf")


def test_large_documents_are_cut_or_named(tmp_path):
    put(tmp_path / "long.txt", "word " * 300_000)
    with put(tmp_path / "huge.txt", "x").open("ab") as file:
        file.truncate(documents.LARGEST_MARKUP + 1)
    with zipfile.ZipFile(tmp_path / "huge.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(documents.LARGEST_MARKUP + 1))
    source = read(tmp_path)
    assert list(map(len, source.cells("text"))) == [LONGEST_CELL]
    assert source.notes == [
        "Skipped 2 documents, too large: 'huge.docx', 'huge.txt'.",
        "Read the first 1,000,000 characters of 1 document: 'long.txt'.",
    ]


def test_the_larger_group_wins_and_the_rest_is_named(tmp_path):
    for number in range(200):
        put(tmp_path / f"{number:03}.pdf", pdf([f"Letter {number}"]))
    picture(tmp_path / "logo.png")
    picture(tmp_path / "stamp.png")
    for name in ("a.doc", "b.doc", "c.msg", "~$x.docx", ".DS_Store", "Thumbs.db", "__MACOSX/._a.pdf", ".git/a.txt"):
        put(tmp_path / name, "x")
    source = read(tmp_path)
    assert source.cells("text") == [f"Letter {number}" for number in range(200)]
    assert source.notes == [
        "Reading the documents, and leaving out 2 pictures: 'logo.png', 'stamp.png'. For those, pass --files pictures.",
        "Left out 3 files that fewlabel does not read (2 .doc, 1 .msg).",
    ]


def test_pictures_win_over_their_captions_and_their_table(tmp_path):
    for name in "ab":
        picture(tmp_path / "images" / f"{name}.png")
        put(tmp_path / "boxes" / f"{name}.txt", "0 0.5 0.5 0.1 0.1")
    for name in ("classes.txt", "README.md", "LICENSE.txt", "labels.csv"):
        put(tmp_path / name, "x")
    assert paths(read(tmp_path)) == ["images/a.png", "images/b.png"]


def test_a_saved_web_page_is_one_item(tmp_path):
    put(tmp_path / "news.html", "<p>News")
    put(tmp_path / "news_files" / "advert.html", "<p>Buy")
    for number in range(3):
        picture(tmp_path / "news_files" / f"{number}.png")
    assert paths(read(tmp_path)) == ["news.html"]


def test_a_folder_with_nothing_to_read_says_what_it_has(tmp_path):
    put(tmp_path / "a.pptx", "x")
    with pytest.raises(FewlabelError, match=r"holds no images, documents or tables.*1 \.pptx"):
        read(tmp_path)


def test_every_format_of_table_counts_as_one_in_a_folder():
    assert READERS.keys() - {".txt", ".npy"} <= TABLE_SUFFIXES


def test_a_folder_of_tables_is_read_without_its_project_batches_and_exports(tmp_path, table):
    folder = tmp_path / "data"
    put(folder / "README.md", "Two months")
    for name in ("may.csv", "june.csv"):
        shutil.copy(table[0], folder / name)
    project = Project.create(folder / "project", folder)
    project.tell(range(12), table[1][:12])
    project.ask(3, folder / "batch.csv")
    for name in ("out.csv", "out.xlsx", "out.parquet", "out.jsonl", "project/kept.csv"):
        project.export(folder / name)
    source = read(folder)
    assert len(source.rows) == 240
    assert "Left out 1 fewlabel project: 'project'." in source.notes
    assert any(note.startswith("Left out 5 tables that fewlabel wrote") for note in source.notes)


def test_links_are_followed_once_and_the_rest_is_named(tmp_path):
    root = tmp_path / "root"
    picture(root / "cats" / "1.png")
    picture(tmp_path / "elsewhere" / "dogs" / "2.png")
    picture(tmp_path / "elsewhere" / "private.png")
    links = {"dogs": "../elsewhere/dogs", "alias": "cats", "cats/loop": "..", "up": "..", "gone": "no", "self": "self"}
    for name, target in (links | {"dogs/up": "..", "one.png": "cats/1.png"}).items():
        (root / name).symlink_to(target)
    source = read(root)
    assert [list(row) for row in source.rows] == [["cats/1.png", "cats"], ["dogs/2.png", "dogs"], ["one.png", ""]]
    assert source.notes == [
        "Left out 2 broken links: 'gone', 'self'.",
        "Left out 4 links that would repeat a folder: 'alias', 'cats/loop', 'dogs/up', 'up'.",
    ]


def test_closed_and_deep_folders_are_named(tmp_path, monkeypatch):
    put(tmp_path / "a.txt", "Hello")
    put(tmp_path / "closed" / "b.txt", "Hello")
    put(tmp_path.joinpath(*"d" * (walking.DEEPEST_FOLDER + 1), "c.txt"), "Hello")
    scandir = os.scandir

    def refusing(path):  # Permissions do not stop root, who may run the tests.
        if path.name == "closed":
            raise PermissionError
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        source = read(tmp_path)
    assert paths(source) == ["a.txt"]
    assert "Left out 1 folder that cannot be opened: 'closed'." in source.notes
    assert any("more than 100 levels deep" in note for note in source.notes)


@pytest.mark.parametrize("suffix", [".png", ".txt"])
def test_names_with_spaces_at_their_ends_are_read_and_answered(tmp_path, cli, text_model, suffix):
    names = [f" lead{suffix}", f"plain{suffix}", f"trail{suffix} "]
    for shade, name in enumerate(names):
        path = tmp_path / "files" / name
        picture(path, 90 * shade) if suffix == ".png" else put(path, f"Shade {shade}")
    assert "Skipped" not in cli("init", "p", "files", "--encoder", "pixels" if suffix == ".png" else MODEL).err
    cli("ask", "p", "-o", "batch.csv")
    fill_in(tmp_path / "batch.csv", dict(zip(names, "abc", strict=True)))
    cli("tell", "p", "batch.csv")
    assert Project(tmp_path / "p").labels == dict(zip(names, "abc", strict=True))


def test_documents_go_from_init_to_export(tmp_path, cli, letters):
    put(letters / "long.txt", "The storm brought heavy rain. " * 2000)
    put(letters / os.fsdecode(b"caf\xe9.txt"), "Fresh bread and cheese")
    assert "14 items" in cli("init", "letters/p", letters, "--label", "folder", "--encoder", MODEL).err
    cli("ask", "letters/p", "-o", "letters/batch.csv")
    assert list(read_csv(letters / "batch.csv")[0]) == ["id", "text", "suggestion", "label"]
    cli("tell", "letters/p", fill_in(letters / "batch.csv", {"long.txt": "weather"}))
    exported = cli("export", "letters/p")
    rows = {row["id"]: row for row in exported.rows}
    assert "changed" not in exported.err
    assert [rows["food/3.pdf"][name] for name in ("text", "label")] == ["Tell me more about apple pie", "food"]
    assert (rows["long.txt"]["label_source"], rows["caf\\udce9.txt"]["label"]) == ("person", "food")
    assert "already has every item" in cli("add", "letters/p", letters).err


def test_adding_takes_only_new_files_and_keeps_folders_apart(tmp_path, letters, sorted_letters):
    put(letters / "food" / "4.txt", "A green salad")
    assert sorted_letters.add(letters) == 1
    assert sorted_letters.add(shutil.copytree(letters, tmp_path / "copy")) == 0
    put(tmp_path / "june" / "food" / "0.txt", "Fried rice")
    assert sorted_letters.add(tmp_path / "june") == 1
    put(tmp_path / "june" / "sport" / "9.txt", "Rugby")
    assert sorted_letters.add(tmp_path / "june") == 1
    assert sorted_letters.add(["Thick fog"]) == 1
    ids = [row["id"] for row in sorted_letters.export()]
    assert ids[12:] == ["food/4.txt", "june/food/0.txt", "june/sport/9.txt", "15"]


def test_an_edited_document_is_a_new_item_and_the_label_stays_with_the_old_text(tmp_path, cli, letters):
    cli("init", "p", letters, "--encoder", MODEL)
    project, old = Project(tmp_path / "p"), (letters / "food" / "0.txt").read_text()
    project.tell(["food/0.txt", "sport/0.txt"], ["food", "sport"])
    put(letters / "food" / "0.txt", "A game of football")
    assert "1 labelled document changed: 'food/0.txt'" in cli("export", "p").err
    assert "new items: 'food/0.txt (2)'" in cli("add", "p", letters).err
    assert "changed" not in cli("add", "p", letters).err
    put(letters / "food" / "0.txt", "Snow and frost")
    assert project.add(letters) == 1
    rows = [(row["id"], row["text"], row["label_source"]) for row in project.export() if row["path"] == "food/0.txt"]
    assert rows == [
        ("food/0.txt", old, "person"),
        ("food/0.txt (2)", "A game of football", "model"),
        ("food/0.txt (3)", "Snow and frost", "model"),
    ]
    put(letters / "food" / "0.txt", old)
    assert project.add(letters) == 0


def test_a_document_that_moved_to_another_class_is_reported(cli, letters, sorted_letters):
    (letters / "food" / "0.txt").rename(letters / "sport" / "9.txt")
    assert "the old items stay with theirs: 'food/0.txt'" in cli("add", "project", letters).err
    assert "old items" not in cli("add", "project", letters).err


def test_a_model_of_documents_predicts_folders_files_tables_and_lists(tmp_path, cli, pictures, sorted_letters):
    sorted_letters.save_model(tmp_path / "model.safetensors")
    put(tmp_path / "new" / "a.pdf", pdf(["Fresh pasta with", "tomato and cheese"]))
    put(tmp_path / "new" / "b.txt", "Strong wind and rain\nA game of rugby and football")
    rows = cli("predict", "model.safetensors", "new").rows
    assert [row["id"] for row in rows] == ["a.pdf", "b.txt"]
    assert [(row["id"], row["label"]) for row in cli("predict", "project", "new/a.pdf").rows] == [("a.pdf", "food")]
    lines = (tmp_path / "new" / "b.txt").read_text().splitlines()
    tables = [write_csv(tmp_path / f"{name}.csv", ["n", name], enumerate(lines)) for name in ("text", "body")]
    for source in (lines, *tables):
        assert [row["label"] for row in sorted_letters.predict(source)] == ["weather", "sport"]
    with pytest.raises(FewlabelError, match="wrong kind of source"):
        sorted_letters.predict(pictures)


@pytest.mark.parametrize("columns", [[], ["size"]])
def test_a_model_of_a_table_predicts_documents(tmp_path, letters, texts, columns):
    rows = [[text, len(text) % 7, topic] for text, topic in texts.items()]
    table = write_csv(tmp_path / "a.csv", ["message", "size", "topic"], rows)
    project = Project.create(tmp_path / "p", table, text="message", columns=columns, label="topic", encoder=MODEL)
    predicted = list(project.predict(letters))
    assert [row["label"] for row in predicted] == [row["folder"] for row in predicted]
    assert predicted[0]["path"] == "food/0.txt"


def test_a_project_goes_on_reading_its_own_kind_of_files(sorted_letters, letters):
    for number in range(20):
        picture(letters / f"scan {number}.png")
    letter = put(letters / "food/new.txt", "Dear Sir,\nthe soup was cold.\nKind regards")
    assert len(sorted_letters.predict([letter, letters / "food/2.html"])) == 2
    assert sorted_letters.add(letter) == 1
    assert sorted_letters.add(letters) == sorted_letters.add(letters / "food") == 0
    assert sorted_letters.labels["food/new.txt"] == "food"


def test_a_picture_is_the_same_item_from_a_folder_above_or_below(tmp_path):
    for number, name in enumerate(["all/red/a.png", "all/red/dark/b.png", "all/blue/a.png"]):
        picture(tmp_path / name, 50 * number)
    project = Project.create(tmp_path / "p", tmp_path / "all/red", encoder="pixels")
    picture(tmp_path / "all/red/dark/c.png", 200)
    assert [project.add(tmp_path / name) for name in ("all/red/dark", "all/red", "all", "all", "all/blue")] == [
        1,
        0,
        1,
        0,
        0,
    ]


@pytest.mark.parametrize("id", [None, "key"])
def test_equal_paths_in_tables_from_two_folders_are_other_pictures(tmp_path, id):
    for month, shade in (("jan", 0), ("feb", 100)):
        for number in range(3):
            picture(tmp_path / month / f"{number}.png", shade + number)
        write_csv(tmp_path / month / "a.csv", ["key", "photo", "label"], [[n, f"{n}.png", month] for n in range(3)])
    project = Project.create(
        tmp_path / "p", tmp_path / "jan/a.csv", image="photo", id=id, label="label", encoder="pixels"
    )
    if id:
        with pytest.raises(FewlabelError, match="another picture"):
            project.add(tmp_path / "feb/a.csv")
    else:
        assert project.add(tmp_path / "feb/a.csv") == 3
    assert [project.labels[name] for name in "012"] == ["jan"] * 3


def test_an_email_keeps_its_html_body_and_what_it_forwards(tmp_path):
    inner, mail = EmailMessage(), EmailMessage()
    inner["Subject"] = "Broken lamp"
    inner.set_content("Please use HTML.")
    inner.add_alternative("<p>The lamp that came on Monday has no plug, and its shade is torn.</p>", subtype="html")
    mail["Subject"] = "Fwd: look"
    mail.set_content("See below.")
    mail.add_attachment(inner)
    expected = (
        "Fwd: look\n\nSee below.\n\nBroken lamp\n\nThe lamp that came on Monday has no plug, and its shade is torn."
    )
    assert text_of(tmp_path, "a.eml", mail.as_bytes()) == expected
