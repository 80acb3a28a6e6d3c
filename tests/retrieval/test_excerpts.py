from permutext.retrieval.excerpts import MAX_CHARACTERS, select_excerpt

FILLER = "Skip to the content of the page. " * 20


def test_the_excerpt_is_the_passage_with_the_most_query_words():
    text = f"{FILLER}A heap. {FILLER}Massif is a Heap\n profiling tool. {FILLER}"
    excerpt = select_excerpt(text, ["the", "heap", "profiler"])
    assert "Massif is a Heap profiling tool." in excerpt
    assert (excerpt[0], excerpt[-1], len(excerpt)) == ("…", "…", MAX_CHARACTERS + 2)


def test_without_a_match_the_excerpt_is_the_start():
    for words in [], ["c++"], ["ski"]:
        assert select_excerpt(FILLER, words) == FILLER[:MAX_CHARACTERS] + "…"
    assert select_excerpt(" Short\n\ntext ", ["text"]) == "Short text"
