"""One small model of the topic corpus, shared by the tests of `analysis`."""

import pytest
from topic_corpus import generate_documents

import permutext as pt


@pytest.fixture(scope="package")
def documents():
    return generate_documents()


@pytest.fixture(scope="package")
def model(documents):
    return pt.RandomIndexing(4096, nonzeros=2, size=16).update(documents)


@pytest.fixture(scope="package")
def analysis(model, documents):
    return pt.CorpusAnalysis(model, documents)
