"""The label log against a plain dictionary."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from fewlabel import FewlabelError, Project

NAMES = st.sampled_from(["ant", "bee", "cat", "dog"])


class LogAgainstDictionary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project, self.size = Project.create(Path(self.folder.name, "p"), [{"x": 1.5}, {"x": 4.5}]), 2
        self.states = [({}, set())]  # labels and classes after each action that stands

    @rule(answers=st.lists(st.tuples(st.integers(0, 5), NAMES), min_size=1, max_size=3))
    def tell(self, answers):
        labels, classes = self.states[-1]
        if max(answers)[0] >= self.size:
            with pytest.raises(FewlabelError):
                self.project.tell(*zip(*answers, strict=True))
            return
        if not self.project.tell(*zip(*answers, strict=True)):
            assert all(labels[str(id)] == name for id, name in answers)
            return
        self.states.append((labels | {str(id): name for id, name in answers}, classes | {name for _, name in answers}))

    @rule(old=NAMES, new=st.none() | NAMES)
    def rename_merge_or_delete(self, old, new):
        labels, classes = self.states[-1]
        if old in classes:
            self.project.rename_class(old, new) if new else self.project.delete_class(old)
            renamed = {id: new if name == old else name for id, name in labels.items()}
            self.states.append(({id: name for id, name in renamed.items() if name}, (classes - {old} | {new}) - {None}))

    @rule()
    def undo(self):
        if len(self.states) > 1:
            self.project.undo()
            self.states.pop()

    @rule()
    def add(self):
        self.size += self.project.add([{"x": self.size + 0.25}])

    @rule()
    def reopen(self):
        self.project = Project(self.project.workspace.folder)

    @invariant()
    def they_agree(self):
        assert (self.project.labels, set(self.project.classes)) == self.states[-1]
        assert self.project.status()["items"] == self.size

    def teardown(self):
        self.folder.cleanup()


TestLog = LogAgainstDictionary.TestCase
TestLog.settings = settings(stateful_step_count=25)
