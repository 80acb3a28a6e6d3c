"""Random histories over overlapping inputs must equal a fresh model of the text that remains."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import permutext as pt
from permutext.training.checkpoint import CheckpointWriter

WORDS = ["the", "of", "and", "in", "was"]
SETTINGS = {"dimensions": 64, "window": 2}


class Killed(BaseException):
    pass


class History:
    """A corpus directory, a saved model, and the text that the model is expected to contain."""

    def __init__(self, root, seed):
        self.root, self.rng = root, random.Random(seed)
        self.directory, self.model_path = root / "corpus", root / "m.ptx"
        self.directory.mkdir()
        self.learned = {}  # The learned text of each file, by name.
        self.strings = []
        self.serial = 0
        self.create_file()
        self.train_model()

    def generate_text(self):
        """Return sentences that other texts share, and one that is unique."""
        self.serial += 1
        lines = [" ".join(self.rng.choices(WORDS, k=self.rng.randint(1, 3))) for _ in range(3)]
        return "".join(f"{line}.\n" for line in [f"Unique u{self.serial}", *lines]).title()

    def choose_file(self):
        return self.rng.choice(sorted(self.directory.iterdir()))

    def choose_inputs(self):
        """Return overlapping inputs, and the text of each file that they cover."""
        link = self.root / "link"
        link.unlink(missing_ok=True)
        link.symlink_to(self.directory)
        options = [self.directory, link, *(self.choose_file() for _ in range(4))]
        inputs = self.rng.choices(options, k=self.rng.randint(1, 3))
        files = [f for each in inputs for f in (each.iterdir() if each.is_dir() else [each])]
        return inputs, {file.name: file.read_text() for file in files}

    def create_file(self):
        (self.directory / f"file{self.serial}.txt").write_text(self.generate_text())

    def append_to_file(self):
        with self.choose_file().open("a") as file:
            file.write(self.generate_text())

    def touch_and_move_corpus(self):
        self.serial += 1
        os.utime(self.choose_file(), (self.serial, self.serial))
        self.directory = self.directory.rename(self.root / f"corpus{self.serial}")

    def train_model(self):
        inputs, self.learned = self.choose_inputs()
        self.strings = []
        pt.train(inputs, self.model_path, pt.RandomIndexing(**SETTINGS), force=True)

    def update_files(self):
        inputs, texts = self.choose_inputs()
        if self.rng.random() < 0.3:
            pt.load(self.model_path).update(inputs).save(self.model_path)
        else:
            pt.update(self.model_path, inputs, resume=self.rng.random() < 0.5)
        self.learned |= texts

    def update_strings(self):
        self.strings.append(self.rng.choice([self.generate_text(), "The of.", *self.strings]))
        pt.update(self.model_path, self.strings[-1:])

    def update_concurrently(self):
        choices = [self.choose_inputs() for _ in range(3)]
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda choice: pt.update(self.model_path, choice[0]), choices))
        for _, texts in choices:
            self.learned |= texts

    def kill_and_resume(self):
        inputs, texts = self.choose_inputs()
        save_delta = CheckpointWriter.save_delta

        def save_then_die(*arguments, **keywords):
            save_delta(*arguments, **keywords)
            raise Killed

        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(CheckpointWriter, "save_delta", save_then_die)
            try:
                pt.update(self.model_path, inputs, checkpoint_words=self.rng.randint(1, 12))
            except Killed:
                monkeypatch.undo()
        self.rng.choice([self.update_strings, self.forget_string, self.append_to_file])()
        pt.update(self.model_path, inputs, resume=True)
        self.learned |= {name: (self.directory / name).read_text() for name in texts}

    def forget_string(self):
        if self.strings:
            pt.forget(self.model_path, [self.strings.pop(self.rng.randrange(len(self.strings)))])

    def forget_file(self):
        path = self.choose_file()
        if self.learned.get(path.name) == path.read_text():
            pt.forget(self.model_path, path)
            del self.learned[path.name]
        else:
            with pytest.raises(pt.ModelError, match="never learned"):
                pt.forget(self.model_path, path)

    def forget_unlearned_sentence(self):
        with pytest.raises(pt.ModelError, match="never learned"):
            pt.forget(self.model_path, [" ".join(self.rng.choices(WORDS, k=4))])

    def merge_shard(self):
        path, shard = self.choose_file(), self.root / "shard.ptx"
        shutil.rmtree(shard, ignore_errors=True)
        pt.train(path, shard, pt.RandomIndexing(**SETTINGS))
        if path.name not in self.learned:
            pt.merge([self.model_path, shard], self.model_path, force=True)
            self.learned[path.name] = path.read_text()
        elif self.learned[path.name] == path.read_text():
            with pytest.raises(pt.ModelError, match="count it twice"):
                pt.merge([self.model_path, shard], self.model_path, force=True)

    def assert_exact(self):
        model, expected = pt.load(self.model_path), pt.RandomIndexing(**SETTINGS)
        if texts := [*self.learned.values(), *self.strings]:
            expected.update(texts)
        assert model.fingerprint() == expected.fingerprint()
        assert (model - expected).tokens == (expected - model).tokens == 0  # Equal hashes.
        assert sorted(entry.name for entry in model.ledger) == sorted(self.learned)


WEIGHTS = {
    History.create_file: 3,
    History.append_to_file: 3,
    History.touch_and_move_corpus: 1,
    History.train_model: 0.3,
    History.update_files: 3,
    History.update_strings: 1,
    History.update_concurrently: 1,
    History.kill_and_resume: 3,
    History.forget_string: 1,
    History.forget_file: 2,
    History.forget_unlearned_sentence: 0.5,
    History.merge_shard: 1.5,
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("PERMUTEXT_HISTORIES", "2"))))
def test_any_history_equals_a_fresh_model(tmp_path, seed):
    history = History(tmp_path, seed)
    for step in history.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=30):
        print(step.__name__)
        step(history)
        history.assert_exact()
