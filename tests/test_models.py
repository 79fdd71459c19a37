"""Models are run as their makers say, on all of their own weights."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from conftest import require
from onnx import TensorProto, helper, numpy_helper, save_model
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from fewlabel import FewlabelError, Project, recipe
from fewlabel.arrays import unit
from fewlabel.encoders.hub import ModelFiles
from fewlabel.encoders.image import ImageEncoder
from fewlabel.encoders.languages import default_members
from fewlabel.encoders.text import TextEncoder

WORDS = ["[CLS]", "[SEP]", "[UNK]", "ask", "one", "two", "three", "four"]


def save_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


@pytest.fixture
def folder(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({word: id for id, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 1), ("[CLS]", 0))
    (tmp_path / "model").mkdir()
    tokenizer.save(str(tmp_path / "model" / "tokenizer.json"))
    return tmp_path / "model"


@pytest.fixture
def graph(folder):
    """An ONNX model whose token vector is the word's plus the position's, with its weights in a file of their own."""
    words, places = np.random.default_rng(0).normal(size=(2, 40, 16)).astype(np.float32)
    nodes = [
        helper.make_node("Gather", ["words", "input_ids"], ["a"]),
        helper.make_node("Gather", ["places", "position_ids"], ["b"]),
        helper.make_node("Add", ["a", "b"], ["tokens"]),
    ]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT32, ["n", "l"]) for name in ("input_ids", "position_ids")
    ]
    outputs = [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, None)]
    constants = [numpy_helper.from_array(words, "words"), numpy_helper.from_array(places, "places")]
    model = helper.make_graph(nodes, "tiny", inputs, outputs, constants)
    model = helper.make_model(model, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    save_model(model, folder / "model.onnx", save_as_external_data=True, location="model.onnx_data")
    save_json(folder / "sentence_bert_config.json", {"max_seq_length": 8, "do_lower_case": True})
    return lambda *ids: words[list(ids)] + places[: len(ids)]


def with_modules(folder, pooling, *others):
    kinds = {"": "Transformer", "1_Pooling": "Pooling"} | {f"{n}_{kind}": kind for n, kind in enumerate(others, 2)}
    save_json(folder / "modules.json", [{"path": path, "type": f"models.{kind}"} for path, kind in kinds.items()])
    save_json(folder / "1_Pooling" / "config.json", pooling)


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda rows: rows[0]),
        ({"pooling_mode": "lasttoken"}, lambda rows: rows[-1]),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}, lambda r: np.r_[r.max(0), r.mean(0)]),
        ({"pooling_mode_weightedmean_tokens": True}, lambda rows: np.arange(1, 6) @ rows),
        ({"pooling_mode": "mean", "include_prompt": False}, lambda rows: rows[2:].mean(0)),
    ],
)
def test_the_prompt_and_the_pooling_are_the_makers(folder, graph, pooling, expected):
    with_modules(folder, pooling)
    save_json(folder / "config_sentence_transformers.json", {"prompts": {"q": "ask "}, "default_prompt_name": "q"})
    features = TextEncoder({"name": str(folder)}).encode(["One TWO"], None)
    assert np.allclose(features, unit(expected(graph(0, 3, 4, 5, 1))[None]), atol=1e-6)


def test_dense_layers_are_applied_and_covered_by_the_checksum_as_external_data_is(folder, graph):
    with_modules(folder, {"pooling_mode": "mean"}, "Normalize", "Dense")
    matrix, bias = np.random.default_rng(1).normal(size=(5, 16)).astype(np.float32), np.ones(5, np.float32)
    save_json(folder / "3_Dense" / "config.json", {"activation_function": "torch.nn.modules.activation.Tanh"})
    save_file({"linear.weight": matrix, "linear.bias": bias}, folder / "3_Dense" / "model.safetensors")
    encoder = TextEncoder({"name": str(folder)})
    expected = np.tanh(unit(graph(0, 4, 1).mean(0)[None]) @ matrix.T + bias)
    assert np.allclose(encoder.encode(["one"], None), unit(expected), atol=1e-6)
    for name in ("model.onnx_data", "3_Dense/model.safetensors"):
        before = (folder / name).read_bytes()
        (folder / name).write_bytes(before[:-1] + bytes([before[-1] ^ 1]))
        with pytest.raises(FewlabelError, match="not the ones"):
            TextEncoder(encoder.spec)
        (folder / name).write_bytes(before)


def test_a_long_text_is_read_in_pieces_of_the_makers_length_up_to_a_bound(folder, graph, monkeypatch):
    encoder = TextEncoder({"name": str(folder)})
    text = " ".join(word for word in ("one", "two", "three") for _ in range(6))
    pieces = [graph(0, *[id] * 6, 1).mean(0) for id in (4, 5, 6)]
    assert np.allclose(encoder.encode([text], None), unit(np.sum(pieces, 0)[None]), atol=1e-6)
    monkeypatch.setattr("fewlabel.encoders.text.MOST_TOKENS", 16)
    assert np.allclose(encoder.encode([text], None), unit((pieces[0] + pieces[2])[None]), atol=1e-6)


def test_a_module_that_cannot_be_run_or_a_file_outside_the_model_is_refused(folder, graph):
    with_modules(folder, {}, "LSTM")
    with pytest.raises(FewlabelError, match="LSTM"):
        TextEncoder({"name": str(folder)})
    save_json(folder / "modules.json", [{"path": "../elsewhere", "type": "Pooling"}])
    with pytest.raises(FewlabelError, match="outside"):
        TextEncoder({"name": str(folder)})


def test_each_default_text_model_and_its_inner_layers_match_transformers(text_model):
    require("transformers")
    import torch
    from transformers import AutoModel, AutoTokenizer

    texts = ["Where is my card?", "The film was dull, and far too long.", "Mein Konto ist gesperrt.", "ありがとう"]
    *members, _ = default_members(texts, {})
    assert len(members) == len(recipe.ENGLISH_MODELS) + 1
    for encoder, _, _ in members:
        name, layers = encoder.spec["name"], encoder.spec["layers"]
        assert encoder.spec["precision"] == "int8"
        prompt = "query: " if "e5" in name else ""
        with torch.inference_mode():
            model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
            states = [
                model(**tokenizer(prompt + text, return_tensors="pt"), output_hidden_states=True) for text in texts
            ]
        expected = np.array([[one.hidden_states[layer][0].mean(0).numpy() for layer in layers] for one in states])
        features = encoder.encode(texts, None).reshape(expected.shape)
        for ours, theirs in zip(features.swapaxes(0, 1), map(unit, expected.swapaxes(0, 1)), strict=True):
            # What all texts share is most of a vector, so it is taken off first.
            assert (unit(ours - theirs.mean(0)) * unit(theirs - theirs.mean(0))).sum(axis=1).min() > 0.97
        assert np.array_equal(encoder.encode(["Where is his card?", texts[0]], None)[1], features[0].ravel())


@pytest.fixture
def vit(tmp_path):
    """Like google/vit-base-patch16-224, it was saved with a classifier and so without a pooler."""
    require("transformers")
    from transformers import ViTConfig, ViTForImageClassification

    config = ViTConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    ViTForImageClassification(config).save_pretrained(tmp_path / "vit")
    save_json(tmp_path / "vit" / "preprocessor_config.json", {"image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    return tmp_path / "vit"


def test_a_model_without_a_pooler_gives_the_same_features_on_every_load(vit, pictures):
    first = ImageEncoder({"name": str(vit)})
    assert np.array_equal(*(one.encode(["red/0.png"], pictures) for one in (first, ImageEncoder(first.spec))))
    with pytest.raises(FewlabelError, match="reencode"):
        ImageEncoder({name: value for name, value in first.spec.items() if name != "reads_all"})


def test_a_model_that_lacks_other_weights_is_refused(vit, pictures, tmp_path):
    weights = load_file(vit / "model.safetensors")
    save_file({name: one for name, one in weights.items() if "cls_token" not in name}, vit / "model.safetensors")
    with pytest.raises(FewlabelError, match=r"lacks the weights.*cls_token"):
        Project.create(tmp_path / "p", pictures, encoder=vit)


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (401, "RepoNotFound", "Check the name"),
        (403, "GatedRepo", "gated"),
        (200, None, "disk"),
        (None, None, "network"),
    ],
)
def test_a_download_that_fails_says_why(tmp_path, status, code, cause):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            for name, value in {
                "X-Error-Code": code,
                "X-Repo-Commit": "a" * 40,
                "ETag": "b",
                "Content-Length": 0,
            }.items():
                self.send_header(name, value)
            self.end_headers()

    (tmp_path / "a.txt").write_text("one text\nanother text\n")
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1"}
        settings["HF_HUB_CACHE"] = str(tmp_path / ("a.txt/hub" if cause == "disk" else "hub"))
        settings["HF_HUB_OFFLINE"] = "0" if status else "1"
        command = [sys.executable, "-m", "fewlabel", "init", "p", "a.txt", "--encoder", "some/model"]
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
        hub.shutdown()
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_a_file_that_a_hub_model_lacks_is_no_error(text_model):
    files = ModelFiles({"name": recipe.ENGLISH_MODELS[0][0]})
    assert files.first("tokenizer.json")
    assert files.json("config_sentence_transformers.json") == {}
