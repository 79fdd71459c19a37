"""With no flags, a project reads any language, long texts, columns and pictures, and weighs them by the answers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import PHRASINGS, TOPICS, edit, fill_in, read_csv, write_csv
from PIL import Image, ImageDraw
from safetensors import safe_open
from sklearn.feature_extraction.text import TfidfVectorizer

from fewlabel import FewlabelError, Learner, Project
from fewlabel.encoders.base import blocks_of
from fewlabel.encoders.hub import ModelFiles
from fewlabel.encoders.image import ImageEncoder
from fewlabel.encoders.joined import Joined, Member
from fewlabel.encoders.languages import foreign_share
from fewlabel.encoders.words import WordEncoder, terms_of
from fewlabel.pool import Pool
from fewlabel.project import Predictor
from fewlabel.tables.images import open_image

OLD_MODEL = Path(__file__).parent / "formats" / "model-2-text.safetensors"
JAPANESE = {
    "food": ["寿司", "ラーメン", "カレー", "パン", "りんご", "チーズ"],
    "sport": ["野球", "サッカー", "テニス", "水泳", "マラソン", "ゴルフ"],
}


def answer(project, truth, count):
    for _ in range(count // 10):
        ids = [question["id"] for question in project.ask(10)]
        project.tell(ids, [truth[int(id)] for id in ids])
    return np.array([row["label"] for row in project.export()])


@pytest.mark.parametrize(
    ("texts", "share"),
    [
        (["Where is my card?", "Pharmacokinetics of esomeprazole in neonates", "card lost", "ok lol :) @jürgen"], 0),
        (["Je n'ai pas reçu ma carte", "Mijn kaart is kwijt", "Quiero cancelar el pedido", "Где моя карта?"], 1),
        (["カードが届きません", "Where is my card?", "12345", ""], 0.5),
    ],
)
def test_the_share_of_other_languages(text_model, texts, share):
    assert foreign_share(texts) == share


def test_a_pool_gets_the_models_for_its_languages_and_no_others(texts, tmp_path, monkeypatch):
    named, start = set(), ModelFiles.__init__
    monkeypatch.setattr(ModelFiles, "__init__", lambda self, spec: named.add(spec["name"]) or start(self, spec))
    Project.create(tmp_path / "english", list(texts))
    assert not any("multilingual" in name for name in named)
    named.clear()
    forms = ["{}が大好きです", "昨日は{}の話をしました", "{}について教えてください"]
    japanese = {form.format(thing): topic for topic in JAPANESE for thing in JAPANESE[topic] for form in forms}
    project = Project.create(tmp_path / "japanese", list(japanese))
    assert ["multilingual" in name for name in named] == [True]
    assert np.mean(answer(project, list(japanese.values()), 10) == list(japanese.values())) > 0.9


def test_another_language_that_comes_later_is_pointed_out(texts, tmp_path, caplog):
    project = Project.create(tmp_path / "p", list(texts))
    project.add(["We talked about golf"])
    assert "reencode" not in caplog.text
    project.add([f"{thing}が大好きです" for things in JAPANESE.values() for thing in things])
    assert "reencode" in caplog.text
    project.reencode()
    assert any("multilingual" in view for view in project.status()["views"])


def test_the_words_are_scikit_learns_tf_idf(texts):
    encoder = WordEncoder.fit(list(texts))
    options = {"sublinear_tf": True, "smooth_idf": False, "vocabulary": encoder.spec["terms"]}
    theirs = TfidfVectorizer(analyzer=lambda text: list(terms_of(text).elements()), **options).fit(texts)
    new = ["pizza, pizza and more PIZZA all day", "unheard-of"]
    assert np.allclose(encoder.encode(new, None), theirs.transform(new).toarray(), atol=2e-3)
    assert {"हिन्दी", "日 本"} <= terms_of("हिन्दी 日本語").keys()


@pytest.mark.parametrize("is_shared", [True, False])
def test_what_decides_may_come_late_in_a_long_text(texts, tmp_path, is_shared):
    rng = np.random.default_rng(0)
    filler = ["memo", "page", "office", "shall", "agreed", "section", "the", "of", "file."]
    preamble = " ".join(rng.choice(filler, 320))
    items = [f"{preamble if is_shared else ' '.join(rng.choice(filler, 320))}\n{text}" for text in texts]
    truth = list(texts.values())
    assert np.mean(answer(Project.create(tmp_path / "p", items), truth, 40) == truth) > 0.9


@pytest.fixture
def orders(text_model, tmp_path):
    """The class depends on the text and the amount together."""
    rng = np.random.default_rng(0)
    things = [(topic, thing) for topic in TOPICS for thing in TOPICS[topic]] * 15
    rows = [
        [
            f"About {thing}, again",
            rng.choice(PHRASINGS).format(thing),
            round(rng.uniform(0, 200)),
            rng.choice(["N", "S"]),
        ]
        for _, thing in things
    ]
    truth = [
        "big" if topic == "food" and row[2] > 100 else "other" for (topic, _), row in zip(things, rows, strict=True)
    ]
    return write_csv(tmp_path / "orders.csv", ["title", "body", "amount", "region"], rows), np.array(truth)


def test_a_class_that_depends_on_the_text_and_a_column(orders, tmp_path, cli, caplog):
    path, truth = orders
    project = Project.create(tmp_path / "p", path)
    labels = answer(project, truth, 70)
    unasked = ~np.isin(np.arange(len(truth)), list(map(int, project.labels)))
    assert np.mean(labels[unasked & (truth == "big")] == "big") > 0.9
    assert np.mean(labels[unasked] == truth[unasked]) > 0.97
    assert project.status()["views"]["columns"] > 0.2
    assert "relies on" in cli("status", "p").out

    project.save_model(tmp_path / "m.safetensors")
    new = [{"title": "About pasta, again", "body": "I like pasta", "amount": n, "region": "N"} for n in (190, 10)]
    assert [row["label"] for row in Predictor.load(tmp_path / "m.safetensors").predict(new)] == ["big", "other"]
    without_region = [{name: row[name] for name in ("title", "body", "amount")} for row in new]
    assert [row["label"] for row in project.predict(without_region)] == ["big", "other"]
    (tmp_path / "new.txt").write_text("Tell me more about pizza\nTell me more about tennis\n")
    result = cli("predict", "m.safetensors", "new.txt")
    assert "'amount'" in result.err
    pizza, tennis = result.rows
    assert (tennis["label"], float(pizza["confidence"]) < float(tennis["confidence"])) == ("other", True)
    with pytest.raises(FewlabelError, match="no column 'body'"):
        project.predict([{"amount": 5, "region": "N"}])


def test_a_mixed_file_that_has_grown_adds_its_new_rows_and_checks_its_answers(orders, tmp_path):
    project = Project.create(tmp_path / "p", orders[0])
    edit(orders[0], lambda rows: [*rows, rows[0] | {"amount": 999}])
    assert project.add(orders[0]) == 1
    project.ask(3, batch := tmp_path / "batch.csv")
    edit(batch, lambda rows: rows[0].update(label="big", amount=12345))
    with pytest.raises(FewlabelError, match="is not the item"):
        project.tell_file(batch)


def test_text_alone_means_text_alone_and_batches_show_the_other_columns_but_no_labels(texts, tmp_path):
    rows = [[text, f"city {i % 4}", topic, topic, topic, "yes"] for i, (text, topic) in enumerate(texts.items())]
    path = write_csv(tmp_path / "a.csv", ["text", "city", "team", "gptPrediction", "true_label", "suggestion"], rows)
    project = Project.create(tmp_path / "p", path, text="text", classes=list(TOPICS))
    assert "columns" not in project.status()["views"]
    batch = tmp_path / "batch.csv"
    assert project.ask(5, batch).columns == ["id", "text", "city", "suggestion", "label"]
    fill_in(batch, {row["id"]: texts[row["text"]] for row in read_csv(batch)})
    assert project.tell_file(batch) == 5
    assert {(entry["how"], entry["suggested"]) for entry in project.history(limit=5)} == {("strategy", True)}
    project.ask(5, batch)  # All its work is stored, so it may be written over.
    mixed = Project.create(tmp_path / "q", path, classes=list(TOPICS))
    assert mixed.status()["columns"] == ["text", "city", "team"]
    assert mixed.ask(5).columns == ["id", "text", "city", "suggestion", "label"]


@pytest.fixture
def catalogue(pictures, tmp_path):
    paths = sorted(path.relative_to(tmp_path) for path in pictures.rglob("*.png"))
    rows = [[str(path).replace("/", "\\"), number % 2] for number, path in enumerate(paths)]
    project = Project.create(tmp_path / "p", write_csv(tmp_path / "c.csv", ["photo", "size"], rows), encoder="pixels")
    return project, [path.parent.name for path in paths]


def test_a_column_of_paths_is_read_as_pictures_from_any_working_folder(catalogue, tmp_path, monkeypatch):
    project, truth = catalogue
    assert answer(project, truth, 10).tolist() == truth
    monkeypatch.chdir(tmp_path / "pictures")
    assert [row["label"] for row in project.predict(tmp_path / "c.csv")] == truth
    assert project.predict([{"photo": "red/0.png", "size": 1}])[0]["label"] == "red"
    assert project.medium.as_jpeg(project.file, project.file.items.at([0])[0], 16)


def test_pictures_that_cannot_be_found_are_never_guessed_at(catalogue, tmp_path, caplog):
    project, truth = catalogue
    answer(project, truth, 10)
    rows = project.predict(
        [{"photo": str(tmp_path / "pictures" / name), "size": 1} for name in ("red/0.png", "no.png")]
    )
    assert [row["label"] for row in rows] == ["red", None]
    assert project.predict([{"photo": str(tmp_path / "pictures" / "blue" / "0.png")}])[0]["label"] == "blue"
    (tmp_path / "pictures").rename(tmp_path / "away")
    for attempt in (project.predict, project.add):
        with pytest.raises(FewlabelError, match="are not in"):
            attempt(tmp_path / "c.csv")
    with pytest.raises(FewlabelError, match="nothing was changed"):
        project.reencode("pixels")
    (tmp_path / "away").rename(tmp_path / "pictures")
    assert [row["label"] for row in project.export()] == truth


def test_a_column_that_repeats_the_labels_is_not_learned_from(texts, tmp_path):
    rows = [
        {"text": text, "team": topic.upper(), "city": "AB"[len(text) % 2], "y": topic} for text, topic in texts.items()
    ]
    assert Project.create(tmp_path / "p", rows, label="y").status()["columns"] == ["text", "city"]


def test_an_odd_cell_in_a_column_that_nobody_asked_for_does_not_stop_the_texts(texts, tmp_path, caplog):
    rows = [{"text": text, "age": len(text), "city": "AB"[len(text) % 2]} for text in texts]
    rows[3]["age"] = "about 36"
    assert Project.create(tmp_path / "p", rows).status()["columns"] == ["text", "age", "city"]
    assert "about 36" in caplog.text


def test_a_few_words_decide_among_thousands():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    texts = [" ".join([*(f"w{n}" for n in rng.integers(4000, size=1500)), ["granted", "denied"][y]]) for y in truth]
    encoder = Joined([Member(WordEncoder.fit(texts), "text", 1)])
    learner = Learner(Pool(encoder.encode(texts, None), blocks=blocks_of(encoder.spec)))
    learner.tell(range(40), truth[:40])
    assert np.mean(learner.predict() == truth) > 0.95


def test_a_label_stays_with_a_rows_picture(catalogue, tmp_path):
    project, truth = catalogue
    project.tell([0, 1, 12], [truth[0], truth[1], truth[12]])
    picture = tmp_path / "pictures" / "blue" / "0.png"
    kept = picture.read_bytes()
    Image.new("RGB", (32, 32), (220, 30, 30)).save(picture)
    assert project.labels.keys() == {"1", "12"}
    assert project.export()[0]["label"] == "red"
    assert project.add(tmp_path / "c.csv") == 0
    picture.write_bytes(kept)
    assert project.labels["0"] == "blue"


def test_a_table_of_pictures_may_move(catalogue, tmp_path):
    project, truth = catalogue
    project.tell([0, 6, 12], truth[::6])
    (tmp_path / "new").mkdir()
    for name in ("pictures", "c.csv"):
        (tmp_path / name).rename(tmp_path / "new" / name)
    project.relocate(tmp_path / "new" / "c.csv")
    shutil.rmtree(project.folder / "cache")
    assert [row["label"] for row in Project(project.folder).export()] == truth


def test_the_ends_of_a_wide_picture_count(tmp_path):
    for name, box in {"plain": (0, 0, 0, 0), "marked": (5, 10, 80, 90)}.items():
        picture = Image.new("RGB", (600, 100), "white")
        ImageDraw.Draw(picture).ellipse(box, "red")
        picture.save(tmp_path / f"{name}.png")
    plain, marked = ImageEncoder({"side": 112}).encode(["plain.png", "marked.png"], tmp_path)
    assert np.corrcoef(plain, marked)[0, 1] < 0.9


@pytest.mark.parametrize("colour", ["white", "black"])
def test_an_icon_on_a_clear_ground_is_not_blank(tmp_path, colour):
    icon = Image.new("RGBA", (32, 32), (255, 255, 255, 0))
    ImageDraw.Draw(icon).ellipse((8, 8, 24, 24), colour)
    icon.save(tmp_path / "icon.png")
    assert open_image(tmp_path / "icon.png", 32).convert("L").getextrema() == (0, 255)


def test_a_text_model_of_the_last_release_predicts_as_it_did(text_model):
    rows = list(
        Predictor.load(OLD_MODEL).predict(["a basket of fish", "we ate pasta " * 90 + "golf and tennis " * 900])
    )
    assert [row["label"] for row in rows] == ["food", "food"]
    assert [row["confidence"] for row in rows] == pytest.approx([0.7288, 0.7375], abs=0.02)


def test_an_old_project_keeps_its_encoder_until_it_is_reencoded(texts, tmp_path, cli):
    with safe_open(OLD_MODEL, "np") as file:
        old_spec = json.loads(file.metadata()["fewlabel"])["encoder"]
    project, truth = Project.create(tmp_path / "p", list(texts), encode=False), list(texts.values())
    project.file.configure(encoder=old_spec)
    answer(project, truth, 20)
    ids = [question["id"] for question in project.audit(10)]
    project.tell(ids, [truth[int(id)] for id in ids])
    before = project.labels, project.history(), project.status()["audit"]
    assert project.trainer.pool().width == 384
    cli("reencode", "p")
    # This project was open all along, as the page may be.
    assert (project.labels, project.history()) == before[:2]
    assert project.status()["audit"] == before[2] | {"older_model": True, "reencoded_since": True}
    assert "An older model" in cli("status", "p").out
    assert "Started an audit" in cli("audit", "p", "-n", 5).err
    assert np.mean([row["label"] for row in project.export()] == np.array(truth)) > 0.95
    assert "words" in project.status()["views"]
    assert not (project.folder / "cache" / "features.f32").exists()
    cli("reencode", "p", "--encoder", "no such folder", expect=2)
    assert "words" in project.status()["views"]
    cli("reencode", "p", "--encoder", old_spec["name"])
    assert project.trainer.pool().width == 384
