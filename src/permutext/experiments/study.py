"""What the experiments on text share: the corpus, the tests, and timed training."""

from collections.abc import Iterable
from time import perf_counter, process_time
from typing import Any

from permutext.corpus.reader import CorpusSource, as_corpus
from permutext.errors import InputError, SettingError
from permutext.evaluation.items import ItemSet
from permutext.experiments import published
from permutext.experiments.report import Report, escape_markdown
from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.models.base import Model
from permutext.models.registry import preset
from permutext.results import Table
from permutext.runtime.limits import get_thread_count
from permutext.runtime.logging import log
from permutext.sample import SPEECHES
from permutext.space.space import Space
from permutext.tokenization.tokenizer import Tokenizer

SUBSET_TOKENS, SENTENCES_PER_DOCUMENT = 6_000_000, 10
STOP_WORD_COUNT = 87  # as in the preset rpm
SEED_COUNT = 3
MIN_TOKENS = 1000
SAMPLE_NOTICE = "No corpus was given, so this is the bundled sample of State of the Union addresses"


class Study:
    """A corpus and the tests that its models are scored on."""

    def __init__(
        self,
        corpus: CorpusSource | None,
        tokenizer: Tokenizer,
        tests: dict[str, ItemSet],
        seed: int,
    ) -> None:
        self.tests, self.seed, self.seeds = tests, seed, range(seed, seed + SEED_COUNT)
        self.words = {word for test in tests.values() for item in test.items for word in item}
        self.times = Table(columns=["preset", "tokens", "vectors", "seconds", "cpu_seconds"])
        self._uses_sample = corpus is None
        if self._uses_sample:
            log.warning(f"{SAMPLE_NOTICE}.")
        source = as_corpus(SPEECHES if corpus is None else corpus)
        self._file_names = [file.name.rsplit("/", 1)[-1] for file in source.files]
        self.text = ExperimentCorpus.read(source, tokenizer)
        if self.text.token_count < MIN_TOKENS:
            raise InputError(f"An experiment needs a corpus of at least {MIN_TOKENS:,} words.")
        if tests:
            self.find_test_words(self.text)

    def add_introduction(self, report: Report, title: str, method: str) -> None:
        """Start a report with the method, the corpus, and the tests that are unavailable."""
        files = ", ".join(map(escape_markdown, self._file_names[:3])) + ", …" * (
            len(self._file_names) > 3
        )
        origin = (
            f"{SAMPLE_NOTICE}, far smaller than the papers'"
            if self._uses_sample
            else f"Corpus: {files or 'texts'}"
        )
        facts = f"{origin}; {self.text.token_count:,} words. Seed {self.seed}."
        if self.tests:
            facts += " Scores are Spearman's ρ for ratings, and accuracy for synonym tests."
            if missing := [name for name in published.TESTS if name not in self.tests]:
                facts += f" **Missing tests of the paper's: {', '.join(missing)}.**"
        report.add_markdown(f"# {title}", method, facts)

    def build_corpora(self, subset: int | None) -> dict[str, ExperimentCorpus]:
        """Build the paper's two corpora: random 10-sentence documents, and the whole."""
        tokens = self.text.token_count
        if subset is not None and subset >= tokens:
            raise SettingError(f"subset must be less than the corpus's {tokens:,} words.")
        sample = self.text.sample(
            subset or min(SUBSET_TOKENS, tokens // 4), self.seed, SENTENCES_PER_DOCUMENT
        )
        return {"subset": sample, "whole": self.text}

    def find_test_words(self, text: ExperimentCorpus) -> list[str]:
        """Return the tests' words that reach the minimum count in `text`."""
        if not len(word_ids := text.find_word_ids(self.words)):
            raise InputError(
                f"No word of the tests occurs {text.min_count} time(s) or more in "
                f"{text.token_count:,} words of this corpus."
            )
        return text.words.take(word_ids).to_strings()

    def train_model(self, name: str, text: ExperimentCorpus, **settings: Any) -> Model:
        """Train the preset `name` on `text`, build any reduced vectors, and record the time."""
        log.info(f"Training {name} on {text.token_count:,} words.")
        model = preset(name, tokenizer=text.tokenizer, min_count=text.min_count, **settings)
        chunks, wall_start, cpu_start = text.to_chunks(), perf_counter(), process_time()
        model.update_tokenized(chunks)
        if model.space_config.is_cacheable:
            model.space()
        seconds = perf_counter() - wall_start, process_time() - cpu_start
        self.times.append((name, text.token_count, len(model.rank_words(text.min_count)), *seconds))
        return model

    def warm_up(self, names: Iterable[str], **settings: Any) -> None:
        """Train on a few tokens, so that recorded times exclude compilation."""
        log.info("Warming up on a few synthetic tokens.")
        synthetic = ExperimentCorpus.read(
            [[str(n % 7), str(n % 11), str(n)] for n in range(99)], Tokenizer()
        )
        for name in names:
            model = preset(name, **settings).update_tokenized(synthetic.to_chunks())
            model.space()

    def select_test_words(self, space: Space) -> Space:
        """Return the subspace of the tests' words, so that the rest can be freed."""
        return space.subset(sorted({space.index(word) for word in self.words if word in space}))

    def report_times(self, report: Report) -> None:
        """Add the times recorded so far."""
        report.add_markdown(
            "## Time",
            "Seconds to learn tokenised text and build any reduced vectors, on "
            f"{get_thread_count()} thread(s). Other work on the machine stretches the clock far "
            "more than the CPU time.",
        )
        rows = [
            (name, f"{tokens:,}", f"{vectors:,}", f"{wall:.1f}", f"{cpu:.1f}")
            for name, tokens, vectors, wall, cpu in self.times
        ]
        report.add_table(["Preset", "Words read", "Vectors", "Clock", "CPU"], rows)
        report.add_csv(self.times, "times")
