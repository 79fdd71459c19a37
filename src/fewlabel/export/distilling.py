"""One dense layer that imitates a model, for places where only a matrix product will do."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewlabel.export.predictor import Predictor
from fewlabel.files import replacing
from fewlabel.pool import Pool
from fewlabel.tasks.base import Imitation

TEACHING_ITEMS = 20_000
HOLD_BACK_EVERY = 10  # Every tenth item is kept out of the fit, to measure the agreement.


def save_dense(teacher: Predictor, pool: Pool, path: Path) -> float:
    """Write the layer as a model and as ONNX. Return how often it agrees with `teacher` on items it did not see."""
    ids, task = pool.sample(TEACHING_ITEMS), teacher.task
    is_tested = np.arange(len(ids)) % HOLD_BACK_EVERY == 0
    imitation = task.imitate(teacher.model, teacher.calibration, pool, ids[~is_tested])
    student = replace(teacher, model=imitation.model, calibration=imitation.calibration)
    student.save(path.with_suffix(".safetensors") if path.suffix == ".onnx" else path)
    _save_onnx(imitation, teacher, path.with_suffix(".onnx"))
    outputs = (one.model.score_pool(pool, ids[is_tested], np.asarray) for one in (teacher, student))
    return float(np.mean(np.equal(*(task.likeliest(one, teacher.classes) for one in outputs))))


def _save_onnx(imitation: Imitation, teacher: Predictor, path: Path) -> None:
    from onnx import TensorProto, helper, numpy_helper

    layer, classes = imitation.layer, teacher.classes
    product = helper.make_node("Gemm", ["features", "weights", "bias"], ["logits"])
    activation = helper.make_node(imitation.activation, ["logits"], ["probabilities"])
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, ["items", len(layer.weights)])
    probabilities = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["items", len(classes)])
    constants = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in vars(layer).items()]
    graph = helper.make_graph([product, activation], "fewlabel", [features], [probabilities], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    notes = {"classes": classes, "descriptions": teacher.descriptions, "proof": teacher.proof, **imitation.notes}
    helper.set_model_props(model, {name: json.dumps(value) for name, value in notes.items()})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
