"""Small substitutes for the files and variables that the manual's examples assume."""

import bz2
import gzip
import json
from itertools import islice

import pandas as pd
import smart_open

import permutext as pt

# Every text ends with some of these, so that the words of the examples are known.
SENTENCES = [
    "Martin Luther King met the king and the queen, a bishop and a rook, in the castle.",
    "The man and the woman saw a cat and a dog in the hot sun by the cold river.",
    "A doctor and a nurse took good care of the baby, and the baby fed the bear.",
    "The army and the navy of the United States must have power, money and security in war.",
    "The secretary of state went from school to France and Spain, in French and Spanish ships.",
    "Schools, freedom, health care, nuclear power and the railroad help the economy.",
    "The senate spoke of wheat and crime, and of peace.",
    "The president spoke of foreign policy over a breakfast of cereal, and again at lunch.",
]
TREEBANK = "1\tDogs\tdog\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\tran\trun\tVERB\t_\t_\t0\troot\t_\t_\n\n"
DUMP = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><page><title>King</title>
<ns>0</ns><revision><text>{}</text></revision></page></mediawiki>"""


def write_files(directory):
    """Fill a directory with the files, from the openings of every fourth speech."""
    with smart_open.open(pt.SPEECHES, encoding="utf-8") as lines:
        records = list(map(json.loads, islice(lines, 0, None, 4)))
    for record in records:
        record["text"] = " ".join([record["text"][:500] + ".", *SENTENCES * 2])
    frame = pd.DataFrame(records)
    texts = list(frame["text"])
    jsonl = "".join(json.dumps(record) + "\n" for record in records)
    posts = frame.rename(columns={"text": "body"})
    posts["body"] = posts["body"].str.encode("ascii", "ignore").str.decode("ascii")

    contents = {
        "speeches.jsonl": jsonl,
        "speeches.csv": frame.to_csv(index=False),
        "posts.csv": posts.to_csv(index=False),
        "more/posts.parquet": posts.assign(text=texts).to_parquet(),
        "crawl/a/b.jsonl.gz": gzip.compress(jsonl.encode()),
        "enwiki-latest-pages-articles.xml.bz2": bz2.compress(DUMP.format(SENTENCES[0]).encode()),
        "treebank.conllu": TREEBANK,
        "corpus.txt": "\n\n".join(texts),
        "a.txt": "\n\n".join(texts[::2]),
        "b.txt": "\n\n".join(texts[1::2]),
        "phrases.txt": "united states\nmartin luther king\n",
        "toefl.txt": "king queen river cat sun\narmy navy baby dog lunch\n",
        "items.csv": "prime,target,condition\narmy,navy,related\narmy,wheat,unrelated\n",
        "norms.csv": "word1,word2,relatedness\nking,queen,9\ncat,dog,7\nsun,army,1\nwar,baby,2\n",
    }
    for name in ("corpus", "books", "my-texts"):
        contents |= {f"{name}/{n}.txt": "\n\n".join(texts[n::2]) for n in range(2)}
    contents["more-texts/0.txt"] = "\n\n".join(texts[::3])
    # The models below learn `texts` as strings, and would reject a file that starts with them.
    for name in [name for name in contents if "/" in name and name.endswith(".txt")]:
        contents[name] = f"The war began. The war ended. {contents[name]}"
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    pd.DataFrame({"prime": ["cat"], "target": ["dog"]}).to_excel(
        directory / "items.xlsx", index=False
    )

    model = pt.RandomIndexing().update(texts)
    model.space().export(directory / "glove.vec")
    model.space().export(directory / "glove.6B.300d.txt")
    for name in ("wiki", "my", "news", "blogs", "seed1", "seed2", "seed3"):
        model.save(directory / f"{name}.ptx")
    return directory


def create_variables(directory):
    """Create the variables that an example may use without defining them."""
    model = pt.load(directory / "wiki.ptx")
    return {
        "pt": pt,
        "model": model,
        "space": model.space(),
        "frame": pd.DataFrame({"text": SENTENCES}),
        "first_texts": SENTENCES[:4],
        "first_labels": [0, 1, 0, 1],
        "more_texts": SENTENCES[4:],
    }
