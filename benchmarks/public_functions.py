"""A call of every public function and method, with its baseline, for `everything.py functions`."""

import copy
import pickle
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from gensim.utils import simple_preprocess
from harness import get_data_path, get_work_path

import permutext as pt
from permutext import algebra, plots
from permutext.sklearn import TextVectorizer

type Call = Callable[[], object]
type Case = tuple[str, str, Call]  # the public names that it covers, its baseline, the call

NOTE = "The king crossed the river. The queen stayed at home.\n" * 50
SENTENCE = "The king crossed the river with his army, and the queen stayed at home."
POLES = {"positive": ["man", "father"], "negative": ["woman", "mother"]}


class Fixture:
    """A corpus with the column `group`, and the objects that the calls need, built beforehand."""

    def __init__(self, corpus: Path, model_path: Path) -> None:
        self.corpus, self.model_path = corpus, model_path
        self.texts = list(pt.read(corpus))
        self.lines = list(islice((line for text in self.texts for line in text.split("\n")), 1000))
        self.model = pt.load(model_path)
        self.space = self.model.space()
        self.keyed = self.space.to_gensim()
        self.words = self.space.words[100:1100]
        self.pairs = list(zip(self.words, reversed(self.words), strict=True))
        self.output = get_work_path("function-output")

    def list_baselines(self) -> dict[str, Call]:
        """Return the job that each kind of call should not be slower than."""
        keyed, vectors = self.keyed, np.asarray(self.space.vectors)
        samples = np.random.default_rng(0).normal(size=(1000, 1024))

        def embed_with_gensim(texts: list[str]) -> object:
            return [keyed.get_mean_vector(simple_preprocess(text) or ["?"]) for text in texts]

        return {
            "gensim's nearest words": lambda: keyed.most_similar("king"),
            "gensim's nearest words, 100 times": lambda: [
                *map(keyed.most_similar, self.words[:100])
            ],
            "gensim's similarity": lambda: keyed.similarity("king", "queen"),
            "gensim's 1,000 similarities": lambda: [keyed.similarity(*p) for p in self.pairs],
            "gensim's sentence vector": lambda: embed_with_gensim([SENTENCE]),
            "gensim's 1,000 text vectors": lambda: embed_with_gensim(self.lines),
            "pickling the vectors": lambda: pickle.loads(pickle.dumps((self.space.words, vectors))),
            "an FFT of 1,000 vectors and back": lambda: np.fft.irfft(np.fft.rfft(samples)),
            "learning the sums": lambda: pt.RandomIndexing().update(self.corpus),
            "training with vectors": lambda: pt.RandomIndexing().update(self.corpus).space(),
            "drawing a scatter plot": self._draw_scatter_plot,
        }

    def _draw_scatter_plot(self) -> None:
        from matplotlib.figure import Figure

        axes = Figure().subplots()
        axes.scatter(*self.space.vectors[:30, :2].T)
        axes.figure.savefig(self.output.with_suffix(".png"))

    def iter_cases(self) -> Iterator[Case]:
        """Yield each case, after the preparation that it needs."""
        for iter_group in (
            self._iter_text_cases,
            self._iter_model_cases,
            self._iter_space_cases,
            self._iter_workbench_cases,
            self._iter_analysis_cases,
            self._iter_index_cases,
            self._iter_algebra_cases,
        ):
            yield from iter_group()

    def _iter_text_cases(self) -> Iterator[Case]:
        tokenizer, baseline = self.space.tokenizer, "gensim's sentence vector"
        yield "Tokenizer.words Tokenizer.sentences", baseline, lambda: tokenizer.words(SENTENCE)
        yield "Tokenizer.normalize", "gensim's similarity", lambda: tokenizer.normalize("King")
        yield "pt.read", "learning the sums", lambda: deque(pt.read(self.corpus), 0)
        yield "pt.find_phrases", "learning the sums", lambda: pt.find_phrases(self.corpus)

    def _iter_model_cases(self) -> Iterator[Case]:
        model, path, baseline = self.model, self.output.with_suffix(".ptx"), "learning the sums"
        delta = pt.RandomIndexing().update([NOTE])
        delta.save(delta_path := self.output.with_suffix(".delta"), force=True)
        total = model + delta
        yield "pt.load", "pickling the vectors", lambda: pt.load(self.model_path)
        yield "pt.load_space", "pickling the vectors", lambda: pt.load_space(self.model_path)
        yield "Model.update", baseline, lambda: copy.copy(model).update([NOTE]).tokens
        yield "Model.forget", baseline, lambda: copy.copy(total).forget([NOTE])
        yield "Model.merge", baseline, lambda: model.merge(delta).compact()
        yield "Model.info Model.fingerprint", baseline, lambda: copy.copy(total).info()
        yield "Model.save", baseline, lambda: copy.copy(total).save(path, force=True)
        yield "pt.train", "training with vectors", lambda: pt.train(self.corpus, path, force=True)
        yield (
            "pt.update pt.forget",
            baseline,
            lambda: (pt.update(path, [NOTE]), pt.forget(path, [NOTE])),
        )
        paths = self.model_path, delta_path
        yield "pt.merge", baseline, lambda: pt.merge(paths, path, force=True)
        basis, baseline = model.basis(), "training with vectors"
        yield "Model.space Model.basis", baseline, lambda: copy.copy(total).basis()
        yield "Basis.project", baseline, lambda: copy.copy(total).space(basis=basis)
        yield (
            "Basis.to_arrays Basis.from_arrays",
            "pickling the vectors",
            lambda: pt.Basis.from_arrays(basis.to_arrays()),
        )
        baseline = "gensim's nearest words"
        yield "Model.count", baseline, lambda: model.count("king")
        yield "Model.vector", baseline, lambda: model.vector("king")
        yield "RandomIndexing.index_vector", baseline, lambda: model.index_vector("king")
        beagle = pt.Beagle()
        yield "Beagle.environment_vector", baseline, lambda: beagle.environment_vector("king")
        yield "Model.at Model.before Model.after", baseline, lambda: model.after("king")
        yield "Model.fill", baseline, lambda: model.fill("the _ of")
        baseline = "gensim's nearest words, 100 times"
        yield (
            "Model.explain_similarity",
            baseline,
            lambda: model.explain_similarity("king", "queen"),
        )

    def _iter_space_cases(self) -> Iterator[Case]:
        space, words, baseline = self.space, self.words, "gensim's nearest words"
        yield "Space.neighbors", baseline, lambda: space.neighbors("king")
        yield "Space.analogy", baseline, lambda: space.analogy("man", "king", "woman")
        yield "Space.guess", baseline, lambda: space.guess("kingdomly")
        baseline = "gensim's similarity"
        yield "Space.similarity", baseline, lambda: space.similarity("king", "queen")
        yield "Space.index", baseline, lambda: space.index("king")
        yield "Space.embed_texts", "gensim's sentence vector", lambda: space.embed_texts([SENTENCE])
        yield (
            "Space.embed_texts",
            "gensim's 1,000 text vectors",
            lambda: space.embed_texts(self.lines),
        )
        baseline = "gensim's nearest words, 100 times"
        yield "Space.neighbors_many", baseline, lambda: space.neighbors_many(words[:100])
        yield "pt.evaluate pt.read_test", baseline, lambda: pt.evaluate(space, "ws353")
        yield (
            "pt.evaluate_many",
            baseline,
            lambda: pt.evaluate_many({"a": space, "b": space}, "ws353"),
        )
        baseline, counts = "pickling the vectors", dict.fromkeys(words, 1)
        yield "Space.subset", baseline, lambda: space.subset(np.arange(0, len(space), 2))
        yield "Space.with_counts", baseline, lambda: space.with_counts(counts)
        yield "Space.to_gensim", baseline, space.to_gensim
        yield (
            "Space.export",
            baseline,
            lambda: space.export(self.output.with_suffix(".npz"), force=True),
        )
        table = space.neighbors("king", 1000)
        yield (
            "Table.column Table.to_dicts Table.to_pandas",
            "gensim's 1,000 similarities",
            lambda: (table.column("word"), table.to_dicts(), table.to_pandas()),
        )
        drawings = {
            "pt.plots.save pt.plots.word_map": lambda: plots.word_map(space, ["king", "river"]),
            "pt.plots.heat_map": lambda: plots.heat_map(space, words[:20]),
            "pt.plots.neighborhood": lambda: plots.neighborhood(space, "king"),
            "pt.plots.projection": lambda: plots.projection(space, words[:20], **POLES),
        }
        for name, draw in drawings.items():
            yield name, "drawing a scatter plot", lambda draw=draw: self._save_plot(draw())

    def _save_plot(self, axes: object) -> None:
        plots.save(axes, self.output.with_suffix(".png"), force=True)

    def _iter_workbench_cases(self) -> Iterator[Case]:
        bench, words, baseline = pt.Workbench(self.space), self.words, "gensim's 1,000 similarities"
        yield "Workbench.pairs", baseline, lambda: bench.pairs(self.pairs)
        yield "Workbench.one_to_many", baseline, lambda: bench.one_to_many("king", words)
        yield "Workbench.matrix", baseline, lambda: bench.matrix(words[:32])
        yield "Workbench.odd_one_out", baseline, lambda: bench.odd_one_out(words[:32])
        yield "Workbench.project_words", baseline, lambda: bench.project_words(words, **POLES)
        yield "pt.spread", baseline, lambda: pt.spread([self.space] * 2, self.pairs[:500])
        baseline, text = "gensim's 1,000 text vectors", "\n".join(self.lines)
        yield "Workbench.coherence", baseline, lambda: bench.coherence(text)
        yield (
            "Workbench.nearest_documents",
            baseline,
            lambda: bench.nearest_documents("king", self.lines),
        )
        baseline = "gensim's nearest words, 100 times"
        yield "Workbench.density", baseline, lambda: bench.density(words[:100])
        yield "Workbench.candidates", baseline, lambda: bench.candidates(words[:100])
        yield "Workbench.match", baseline, lambda: bench.match(words[:100], (0.2, 0.5))
        targets, attributes = (words[:25], words[25:50]), (words[50:75], words[75:100])
        yield (
            "Workbench.compute_weat",
            baseline,
            lambda: bench.compute_weat(targets, attributes),
        )
        fluency, baseline = get_data_path("tasks", "fluency-lists.tsv"), "training with vectors"
        yield (
            "Workbench.score_lists",
            baseline,
            lambda: bench.score_lists(fluency, by=["id", "listnum"], column="item"),
        )
        norms = get_data_path("tasks", "concreteness.tsv")
        yield "Workbench.predict_norms", baseline, lambda: bench.predict_norms(norms)

    def _iter_analysis_cases(self) -> Iterator[Case]:
        def open_analysis() -> pt.CorpusAnalysis:
            return pt.CorpusAnalysis(self.model, self.corpus)

        analysis, baseline = open_analysis(), "learning the sums"
        yield "pt.CorpusAnalysis", baseline, lambda: open_analysis().find_occurrences("king")
        yield "CorpusAnalysis.find_occurrences", baseline, lambda: analysis.find_occurrences("war")
        yield (
            "CorpusAnalysis.embed_target CorpusAnalysis.find_target_neighbors",
            baseline,
            lambda: analysis.find_target_neighbors("world war"),
        )
        yield "CorpusAnalysis.cluster_senses", baseline, lambda: analysis.cluster_senses("state")
        yield "CorpusAnalysis.label_senses", baseline, lambda: analysis.label_senses("state")
        yield (
            "CorpusAnalysis.compare_groups GroupComparison.to_table",
            baseline,
            lambda: analysis.compare_groups("state", "group").to_table(),
        )
        baseline = "training with vectors"
        yield (
            "CorpusAnalysis.estimate_similarities",
            baseline,
            lambda: analysis.estimate_similarities(self.pairs[:100]),
        )
        yield (
            "CorpusAnalysis.estimate_neighbors",
            baseline,
            lambda: analysis.estimate_neighbors("king"),
        )
        yield "pt.train_by", baseline, lambda: pt.train_by(self.corpus, "group")
        models = pt.train_by(self.corpus, "group")
        directory = self.output.with_suffix(".models")
        yield (
            "pt.save_models",
            "learning the sums",
            lambda: pt.save_models(models, directory, force=True),
        )
        groups = pt.Comparison(models)
        yield "pt.Comparison Comparison.changes", baseline, groups.changes
        baseline = "gensim's nearest words, 100 times"
        yield "Comparison.neighbors", baseline, lambda: groups.neighbors("war")
        yield "Comparison.drift", baseline, lambda: groups.drift("war")
        yield "Comparison.affinities", baseline, lambda: groups.affinities("war")
        yield (
            "pt.plots.drift",
            "drawing a scatter plot",
            lambda: self._save_plot(plots.drift(groups, "war")),
        )
        sampled = pt.Comparison(models, corpus=self.corpus, by="group")
        sampled.neighbors("war")
        yield (
            "Comparison.estimate_affinities",
            "training with vectors",
            lambda: sampled.estimate_affinities("war"),
        )

    def _iter_index_cases(self) -> Iterator[Case]:
        paragraphs = [line for text in self.texts for line in text.split("\n")]
        index, path = pt.DocumentIndex.build(paragraphs), self.output.with_suffix(".index")
        baseline = "training with vectors"
        yield "DocumentIndex.build", baseline, lambda: pt.DocumentIndex.build(paragraphs)
        vectorizer = TextVectorizer()
        yield (
            "TextVectorizer.fit TextVectorizer.fit_transform",
            baseline,
            lambda: vectorizer.fit_transform(paragraphs),
        )
        baseline = "gensim's 1,000 text vectors"
        yield "TextVectorizer.transform", baseline, lambda: vectorizer.transform(self.lines)
        baseline = "learning the sums"
        yield "TextVectorizer.partial_fit", baseline, lambda: vectorizer.partial_fit(self.lines)
        yield (
            "DocumentIndex.add DocumentIndex.remove",
            baseline,
            lambda: index.add({"new": NOTE}).remove("new"),
        )
        yield "DocumentIndex.save", baseline, lambda: index.save(path, force=True)
        yield "DocumentIndex.load", "pickling the vectors", lambda: pt.DocumentIndex.load(path)
        yield "DocumentIndex.search", "gensim's nearest words", lambda: index.search("king's army")
        yield "DocumentIndex.find_similar", "gensim's nearest words", lambda: index.find_similar(7)
        baseline = "gensim's nearest words, 100 times"
        yield "DocumentIndex.search_many", baseline, lambda: index.search_many(self.words[:100])

    def _iter_algebra_cases(self) -> Iterator[Case]:
        baseline, vectors = "an FFT of 1,000 vectors and back", algebra.gaussian_vectors(1000, 1024)
        arguments = {
            **dict.fromkeys(
                ["gaussian_vectors", "ternary_vectors", "unitary_vectors"], (1000, 1024)
            ),
            **dict.fromkeys(["bundle", "involution", "normalize", "rotate"], (vectors,)),
            **dict.fromkeys(["convolve", "correlate"], (vectors[0], vectors)),
        }
        for name, values in arguments.items():
            function = getattr(algebra, name)
            yield f"pt.algebra.{name}", baseline, lambda f=function, values=values: f(*values)
        yield "Permutation.random", baseline, lambda: algebra.Permutation.random(1024)(vectors)
        cleanup = algebra.CleanupMemory(vectors)
        yield (
            "CleanupMemory.cosines CleanupMemory.recall",
            baseline,
            lambda: cleanup.recall(vectors[:100]),
        )
        memory = algebra.PairMemory(cleanup)
        yield "PairMemory.store", baseline, lambda: memory.store(vectors[:50], vectors[50:100])
        yield "PairMemory.decode PairMemory.recall", baseline, lambda: memory.recall(vectors[:50])
        tensor, path = algebra.Tensor((1024, 1024)), self.output.with_suffix(".tensor")
        yield "Tensor.add", baseline, lambda: tensor.add(self.pairs)
        yield "Tensor.weights", baseline, lambda: tensor.weights(self.pairs)
        yield "Tensor.heaviest", baseline, lambda: tensor.heaviest((self.words[0], None))
        yield (
            "Tensor.save Tensor.load",
            baseline,
            lambda: (tensor.save(path, force=True), algebra.Tensor.load(path)),
        )
