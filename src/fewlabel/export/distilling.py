"""One dense layer that imitates a model, for places where only a matrix product will do."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewlabel.export.predictor import Predictor
from fewlabel.files import replacing
from fewlabel.heads.softmax import Dense, fit_dense
from fewlabel.pool import Pool
from fewlabel.trust.calibration import tempered

TEACHING_ITEMS = 20_000
HOLD_BACK_EVERY = 10  # Every tenth item is kept out of the fit, to measure the agreement.


def save_dense(teacher: Predictor, pool: Pool, path: Path) -> float:
    """Write the layer as a model and as ONNX. Return how often it agrees with `teacher` on items it did not see."""
    ids = pool.sample(TEACHING_ITEMS)
    features = pool.rows(ids)
    lessons = teacher.model.score_pool(pool, ids, lambda p: tempered(p, teacher.calibration))
    if isinstance(teacher.model, Dense):
        layer = teacher.model.scaled(1 / teacher.calibration)
        tested = np.ones(len(ids), bool)
    else:
        tested = np.arange(len(ids)) % HOLD_BACK_EVERY == 0
        layer = fit_dense(pool.scaling(features[~tested]), lessons[~tested], penalty=1 / 300).after(pool.scaling)
    student = replace(teacher, model=layer, calibration=1.0)
    student.save(path.with_suffix(".safetensors") if path.suffix == ".onnx" else path)
    _save_onnx(layer, teacher.classes, path.with_suffix(".onnx"))
    return float(np.mean(layer.logits(features[tested]).argmax(axis=1) == lessons[tested].argmax(axis=1)))


def _save_onnx(layer: Dense, classes: list[str], path: Path) -> None:
    from onnx import TensorProto, helper, numpy_helper

    product = helper.make_node("Gemm", ["features", "weights", "bias"], ["logits"])
    softmax = helper.make_node("Softmax", ["logits"], ["probabilities"])
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, ["items", len(layer.weights)])
    probabilities = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["items", len(classes)])
    constants = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in vars(layer).items()]
    graph = helper.make_graph([product, softmax], "fewlabel", [features], [probabilities], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {"classes": json.dumps(classes)})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
