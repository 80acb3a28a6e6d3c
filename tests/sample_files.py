"""One text, encoded in every input format."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from compression import zstd
from functools import cache
from html import escape

TEXTS = [
    "The café isn't open, so the baby fed the bear.",
    'A naïve bear said "no"; it\'s fish & chips.\nThen it slept.',
    "Кошка спит. बिल्ली सोती है।",
]
PLAIN = "\n\n".join(TEXTS) + "\n"
RECORDS = [{"year": 2001 + n // 2, "Text": text} for n, text in enumerate(TEXTS)]

TREEBANK = """\
# newdoc id = a
1\tDogs\tdog\tNOUN\t_\t_\t2\tnsubj\t_\t_
2\tbarked\tbark\tVERB\t_\t_\t0\troot\t_\t_
3\t.\t.\tPUNCT\t_\t_\t2\tpunct\t_\t_

1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_
1\tzu\tzu\tADP\t_\t_\t2\tcase\t_\t_
2\tdem\tder\tDET\t_\t_\t0\troot\t_\t_
2.1\tist\tsein\tAUX\t_\t_\t_\t_\t_\t_

# newdoc
1\tNew York\tNew York\tPROPN\t_\t_\t0\troot\t_\t_
"""


def encode_json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def encode_delimited(separator):
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows([RECORDS[0], *map(dict.values, RECORDS)])
    return output.getvalue().encode()


def build_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def build_tar(members):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return output.getvalue()


def build_wiki_page(text, title="T", space=0):
    return (
        f"<page><title>{title}</title><ns>{space}</ns>"
        f"<revision><text>{escape(text)}</text></revision></page>\n"
    )


def build_wiki_dump(*pages):
    spaces = '<namespace key="0"/><namespace key="14">Kategorie</namespace>'
    site = f"<siteinfo><namespaces>{spaces}</namespaces></siteinfo>"
    return f"<mediawiki>\n{site}{''.join(pages)}</mediawiki>".encode()


@cache
def get_sample_files():
    """Return a mapping from file names to contents, each of which stores TEXTS."""
    import pandas

    plain, frame, workbook = PLAIN.encode(), pandas.DataFrame(RECORDS), io.BytesIO()
    frame.to_excel(workbook)
    members = {f"./d/{n}.txt": text.encode() for n, text in enumerate(TEXTS)}
    url = "https://example.org/wiki?curid=1"
    return {
        "a.txt": plain,
        "a.TXT.GZ": gzip.compress(plain, mtime=0),
        "a.bz2": bz2.compress(plain[:50]) + bz2.compress(plain[50:]),
        "a.txt.xz": lzma.compress(plain),
        "a.txt.zst": zstd.compress(plain, options={zstd.CompressionParameter.checksum_flag: 1}),
        "a.jsonl": encode_json_lines(RECORDS),
        "a.json.gz": gzip.compress(encode_json_lines(RECORDS), mtime=0),
        "records": encode_json_lines(RECORDS),
        "a.CSV": encode_delimited(";"),
        "table.txt": encode_delimited("\t"),
        "a.tsv": encode_delimited("\t"),
        "a.xlsx": workbook.getvalue(),
        "a.parquet": frame.to_parquet(),
        "a.zip": build_zip(members | {"__MACOSX/a.txt": b"no", "d/.hidden": b"no"}),
        "a.tar": build_tar(members),
        "a.tgz": gzip.compress(
            build_tar({"a.zip": build_zip({"a.csv": encode_delimited(",")})}), mtime=0
        ),
        "wiki.xml-p1p9": build_wiki_dump(*map(build_wiki_page, TEXTS)),
        "wiki_00": "".join(
            f'<doc id="1" url="{url}" title="T">\nT\n\n{escape(text)}\n\n</doc>\n' for text in TEXTS
        ).encode(),
        "wiki_01": encode_json_lines(
            {"id": "1", "revid": "2", "url": url, "title": "T", "text": escape(text)}
            for text in TEXTS
        ),
    }
