import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import require
from PIL import Image

from fewlabel import FewlabelError, Project
from fewlabel.encoders.hub import ModelFiles
from fewlabel.encoders.image import ImageEncoder
from fewlabel.encoders.text import TextEncoder


def test_a_texts_features_do_not_depend_on_its_company(text_model):
    alone = text_model.encode(["my card is lost"], None)[0]
    together = text_model.encode(["word " * 5000, "my card is lost", "I cannot find my card", "nice weather", ""], None)
    assert np.array_equal(alone, together[1])
    assert alone @ together[2] > 0.6 > 0.3 > alone @ together[3]
    assert np.isnan(together[4]).all()


# The default's views also see the phrasing, which here is noise until some answers say so.
@pytest.mark.parametrize(("encoder", "least"), [("Xenova/all-MiniLM-L6-v2", 0.9), (None, 0.75)])
def test_class_names_give_suggestions_from_the_first_item(texts, tmp_path, encoder, least):
    project = Project.create(tmp_path / "p", list(texts), classes=["food", "sport", "weather"], encoder=encoder)
    questions = project.ask(len(texts))
    assert np.mean([question["suggestion"] == texts[question["text"]] for question in questions]) >= least


def test_an_empty_text_is_kept_but_neither_asked_nor_labelled(text_model, tmp_path):
    records = [{"text": "rain", "n": 1}, {"text": " ", "n": 2}, {"text": "soup", "n": 3}]
    project = Project.create(tmp_path / "p", records, text="text")
    assert {question["id"] for question in project.ask(3)} == {"0", "2"}
    project.tell([0, 2], ["weather", "food"])
    assert [row["label"] for row in project.export()] == ["weather", None, "food"]


def test_a_model_folder_works_can_move_and_cannot_change(text_model, tmp_path):
    files, folder = ModelFiles(text_model.spec), tmp_path / "model"
    folder.mkdir()
    shutil.copy(files.require("tokenizer.json"), folder)
    shutil.copy(files.require(text_model.spec["weights"]), folder / "model.onnx")
    Project.create(tmp_path / "p", ["one text", "another text"], encoder=str(folder))
    folder = folder.rename(tmp_path / "moved")
    with pytest.raises(FewlabelError, match="no model folder"):
        Project(tmp_path / "p").add(["a third"])
    Project(tmp_path / "p").relocate(encoder=str(folder))
    assert len(Project(tmp_path / "p").ask(3)) == 3
    with (folder / "model.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(FewlabelError, match="not the ones"):
        Project(tmp_path / "p").add(["a fourth"])


def test_without_a_network_the_message_names_the_flag(tmp_path):
    (tmp_path / "a.txt").write_text("one text\nanother text\n")
    offline = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "fewlabel", "init", "p", "a.txt"]
    result = subprocess.run(command, cwd=tmp_path, env=offline, capture_output=True, text=True)
    assert result.returncode == 2
    assert "--encoder FOLDER" in result.stderr
    assert not (tmp_path / "p").exists()


def test_texts_on_tensors_match_onnx_runtime_and_keep_their_weights(text_model, monkeypatch):
    require("transformers")
    texts = ["my card is lost", "word " * 200, "", "I cannot find my card, and I have looked everywhere"]
    monkeypatch.setenv("FEWLABEL_DEVICE", "cpu:0")  # PyTorch's own CPU device takes the GPU's path
    encoder = TextEncoder({"name": "sentence-transformers/all-MiniLM-L6-v2"})
    features = encoder.encode(texts, None)
    assert encoder.spec["weights"] == "model.safetensors"
    assert (encoder.can_use_gpu, text_model.can_use_gpu) == (True, False)
    assert np.nanmin((features * text_model.encode(texts, None)).sum(axis=1)) > 0.95
    assert np.array_equal(features[0], encoder.encode(["other words", texts[0]], None)[1])
    assert TextEncoder(text_model.spec).spec == text_model.spec
    monkeypatch.setenv("FEWLABEL_DEVICE", "cpu")
    assert np.allclose(TextEncoder(encoder.spec).encode(texts, None), features, atol=1e-5, equal_nan=True)


def test_a_dinov2_with_a_classifier_on_top_goes_through_transformers(pictures, tmp_path):
    require("transformers")
    from transformers import Dinov2Config, Dinov2ForImageClassification

    small = Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    Dinov2ForImageClassification(small).save_pretrained(tmp_path / "tuned")
    (tmp_path / "tuned" / "preprocessor_config.json").write_text('{"image_mean": [0, 0, 0], "image_std": [1, 1, 1]}')
    assert Project.create(tmp_path / "p", pictures, encoder=tmp_path / "tuned").trainer.pool().width == 32


def test_a_project_made_at_full_precision_stays_so(pictures):
    require("transformers")
    quick = ImageEncoder({"side": 56})
    exact = ImageEncoder({name: value for name, value in quick.spec.items() if name != "precision"})
    one, other = (encoder.encode(["red/0.png"], pictures)[0] for encoder in (quick, exact))
    assert "precision" not in exact.spec
    assert 0.98 < np.corrcoef(one, other)[0, 1] < 0.99999


@pytest.mark.parametrize(("device", "precision"), [("cpu", "int8"), ("cpu:0", None)])
def test_image_features_are_the_models_own_and_upright(device, precision, tmp_path, monkeypatch):
    require("transformers")
    import torch
    from transformers import AutoImageProcessor, AutoModel

    monkeypatch.setattr("fewlabel.encoders.image.DEVICE_BATCH", 2)
    picture = Image.effect_mandelbrot((400, 300), (-2, -1.2, 1, 1.2), 60).convert("RGB")
    picture.save(tmp_path / "upright.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    monkeypatch.setenv("FEWLABEL_DEVICE", device)
    encoder = ImageEncoder({"side": 224})
    upright, missing, turned = encoder.encode(["upright.png", "missing.png", "turned.png"], tmp_path)
    assert encoder.spec.get("precision") == precision
    assert np.isnan(missing).all()
    with torch.inference_mode():
        inputs = AutoImageProcessor.from_pretrained("facebook/dinov2-small")(
            picture.resize((224, 224)), do_resize=False, return_tensors="pt"
        )
        expected = AutoModel.from_pretrained("facebook/dinov2-small")(**inputs).pooler_output[0].numpy()
    assert np.array_equal(upright, turned)
    assert np.corrcoef(upright, expected)[0, 1] > 0.97


def test_a_broken_image_is_named_and_the_rest_load(pictures, cli):
    Image.effect_noise((200, 200), 50).save(pictures / "cut.jpg")
    (pictures / "cut.jpg").write_bytes((pictures / "cut.jpg").read_bytes()[:3000])
    (pictures / ".DS_Store").write_bytes(b"\0\1")
    assert "cut.jpg" in cli("init", "p", pictures, "--encoder", "pixels", "--label", "folder").err
    assert Project("p").status()["labels_by_class"] == {"blue": 6, "green": 6, "red": 6}
    assert Project("p").status()["items"] == 18


def test_adding_images_from_the_same_folder_and_from_another(pictures, tmp_path):
    project = Project.create(tmp_path / "p", pictures, encoder="pixels")
    shutil.copy(pictures / "red" / "0.png", pictures / "new.png")
    other = shutil.copytree(pictures, tmp_path / "other")
    for path in other.rglob("*.png"):
        Image.open(path).rotate(90).save(path)
    assert [project.add(pictures), project.add(other), project.add(other)] == [1, 19, 0]
    assert {"new.png", "other/new.png"} <= {row["id"] for row in project.export()}


def test_a_copy_of_a_labelled_text_gets_its_label_whatever_the_model_thinks(texts, tmp_path):
    project = Project.create(tmp_path / "p", [*texts, next(iter(texts))])
    project.tell(range(len(texts)), ["weather", *list(texts.values())[1:]])
    assert project.export()[-1]["label"] == "weather"
