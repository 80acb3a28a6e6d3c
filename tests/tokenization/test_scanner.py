import base64
import random

import pytest
from definitions import tokenize_documents
from hypothesis import given, settings
from hypothesis import strategies as st
from token_helpers import (
    FRAGMENTS,
    MARKUP_FRAGMENTS,
    TEXTS,
    format_sentences,
    make_stream,
    scan_documents,
)

import permutext as pt


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mr. Smith paid $3.14. He left!", "mr smith paid 3.14|he left"),
        ('"Go." She went... Then? No', "go|she went|then|no"),
        ("J. R. Tolkien, e.g. in the U.S. Army.", "j r tolkien e.g in the u.s army"),
        ("Don’t 'quote' l'été; well-known new_york", "don't quote l'été well known new_york"),
        ("STRASSE Straße cafe\u0301 co\xadoperate", "strasse strasse café cooperate"),
        ("\ufeffone\r\ntwo\rthree\u2028four\xa0five", "one|two|three|four five"),
        ("हिन्दी भाषा है। दूसरा", "हिन्दी भाषा है|दूसरा"),
        ("我爱北京。コーヒーを飲む", "我 爱 北 京|コーヒー を 飲 む"),
        ("同样 ， 施力 的 大小", "同样 施力 的 大小"),
        ("1,000 people, 2.5 km.", "1,000 people 2.5 km"),
    ],
)
def test_splits_words_and_sentences(text, expected):
    assert format_sentences(text, rules=1) == expected
    assert format_sentences(text) == expected.replace("l'été", "l' été")


@settings(max_examples=1000)
@given(TEXTS, st.booleans())
def test_version_1_equals_the_regex_definition(text, wrapped):
    assert scan_documents([text], wrapped=wrapped, rules=1) == tokenize_documents(text, wrapped)


@given(
    st.binary(max_size=12)
    | st.lists(st.sampled_from(b"a \x80\xbf\xc0\xc3\xe0\xed\xa0\xf0\xf4\x90"))
)
def test_exactly_invalid_utf8_is_rejected(data):
    data = b"ok " + bytes(data).replace(b"\0", b"")
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        with pytest.raises(pt.InputError, match=rf"some.txt, line \d+ \(byte {error.start}\)"):
            scan_documents([make_stream(data)])
        assert scan_documents([make_stream(data, "replace")], rules=1) == tokenize_documents(
            data.decode(errors="replace")
        )
    else:
        assert scan_documents([make_stream(data)], rules=1) == tokenize_documents(text)


@pytest.mark.parametrize(
    ("unit", "count"), [("line", 3), ("paragraph", 2), ("file", 1)], ids=lambda value: value
)
def test_documents_setting_selects_the_boundary(unit, count):
    assert len(scan_documents(["a b. c\nd\n \ne\n"], documents=unit)) == count


def test_long_tokens_and_base64_are_skipped_and_counted(caplog):
    blob = base64.b64encode(random.Random(0).randbytes(30_000)).decode()
    text = f"before {blob} {'é' * 257} {'é' * 256} after"
    assert pt.Tokenizer().words(text) == ["before", "é" * 256, "after"]
    assert "Skipped 2 token(s)" in caplog.text
    assert scan_documents([text], chunk_bytes=1000) == tokenize_documents(text)


def test_real_languages_equal_the_definition(data):
    for path in sorted((data / "languages").iterdir()):
        text = path.read_text(encoding="utf-8")[:40_000]
        assert scan_documents([text], chunk_bytes=1 << 15, rules=1) == tokenize_documents(text), (
            path.name
        )


def test_version_1_ignores_markup():
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices(FRAGMENTS + MARKUP_FRAGMENTS, k=30))
        assert scan_documents([text], rules=1) == tokenize_documents(text), text


def test_versions_agree_on_text_without_markup():
    rng, fragments = (
        random.Random(0),
        [item for item in FRAGMENTS if item not in "İ😀中文のがカーก"],
    )
    for _ in range(200):
        text = "".join(rng.choices(fragments, k=30)).replace("\u200d", "")
        assert scan_documents([text], wrapped=False) == tokenize_documents(text), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fine &amp; fair, &quot;really.&quot; Yes&nbsp;no", "fine fair really|yes no"),
        ("caf&eacute; don&#39;t don&amp;#x27;t it&#146;s &#x1F600;", "café don't don't it's 😀"),
        ("AT&T; R&D; &bogus; a&#0;b &#99999999999;", "at t r d bogus a b"),
        ("A storm.<br /><br />Fine<P>next <i>word.</i> End", "a storm|fine|next word|end"),
        ('<a href="x y">link</a> &lt;b&gt;bold&lt;/b&gt; <!-- a > b --> end', "link bold end"),
        ("<quote>one</quote> <ref name=x/> two <gap/>", "one two"),
        ("the <unk> cat [UNK] -LRB- sat -RRB- <|endoftext|> [unk]", "the cat sat|unk"),
        ("<alice> if a<b and c>d, List<String> <3", "alice if a b and c d list string 3"),
        ("<b\n>", "b"),
    ],
)
def test_entities_tags_and_placeholders_are_not_words(text, expected):
    assert format_sentences(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://t.co/Zq0x?a=1&amp;b=2. Next", "see|next"),
        ("(http://example.org/wiki/A_(b)) and [it](ftp://a.b)again", "and it again"),
        ("at WWW.example.de/a, pic.twitter.com/x1 or bit.ly/x", "at or"),
        ("<https://example.org/путь> 见http://example.org/a这里", "见 这 里"),
        ("mail first.last+tag@mail.example.org. Now", "mail|now"),
        ("Amazon.com, node.js/python and/or 5@3.50", "amazon.com node js python and or 5 3.50"),
    ],
)
def test_urls_and_email_addresses_are_skipped_whole(text, expected):
    assert format_sentences(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @User_0: #MeToo #100Days#b #東京", "rt @user_0 #metoo #100days #b #東京"),
        ("#1 ## Title a#1 x @ y", "1 title a 1 x y"),
        ("C++, c# and F#; i++", "c++ c# and f# i"),
        ("I ❤️ it👍🏽👍 👨\u200d👩\u200d👧 🇫🇷🇩🇪 ©", "i ❤ it 👍🏽 👍 👨\u200d👩\u200d👧 🇫🇷 🇩🇪"),
        ("L'eau qu’elle dell'Italia d&#39;un", "l' eau qu' elle dell' italia d' un"),
        ("aujourd'hui c'mon o'clock all's y'all", "aujourd'hui c'mon o'clock all's y'all"),
        ('צ׳יפס המנכ״ל צה"ל "שלום" col·lecció', 'צ׳יפס המנכ״ל צה"ל שלום col·lecció'),
        ("نامه\u200cای نامهای Auf\u200clage", "نامه\u200cای نامهای auflage"),
        ("ΔΡΌΜΟΣ της Σοφίας σ", "δρόμος της σοφίας σ"),
    ],
)
def test_symbols_and_marks_that_belong_to_words_are_kept(text, expected):
    assert format_sentences(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("นักเรียน ไป โรงเรียน ทุก วัน", "นักเรียน ไป โรงเรียน ทุก วัน"),
        (
            "中华人民共和国 已经 于 公元 1949年 成立 了， 很好。",
            "中华人民共和国 已经 于 公元 1949年 成立 了 很好",
        ),
        ("消しゴム を 買う", "消しゴム を 買う"),
        ("使用 Python 和 Java 编写的程序", "使用 python 和 java 编 写 的 程 序"),
        ("床前明月光 疑是地上霜 举头望明月", " ".join("床前明月光疑是地上霜举头望明月")),
    ],
)
def test_only_segmented_lines_keep_long_unspaced_words(text, expected):
    assert format_sentences(text) == expected
