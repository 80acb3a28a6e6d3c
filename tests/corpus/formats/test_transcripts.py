"""Subtitles and CHAT transcripts."""

import pytest


def build_srt(*cues):
    return "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{cue}\n\n" for n, cue in enumerate(cues)
    )


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["- Who is it\n- The keeper."], ["who is it", "the keeper"]),
        (["It was in", "1984", "I think."], ["it was in 1984 i think"]),
        (["no commas here", "nor here"], ["no commas here", "nor here"]),
        (["(thunder)", "Take it (if you must) home."], ["take it if you must home"]),
        (["♪ row the boat ♪", "Stop."], ["row the boat", "stop"]),
        (["First part,\n\nsecond part."], ["first part second part"]),
    ],
)
def test_subtitle_cues(read_sentences, cues, expected):
    assert read_sentences("a.txt", build_srt(*cues)) == expected


def test_cues_need_no_blank_line_between_them(read_sentences):
    text = build_srt("One here.", "Two there.").replace("\n\n", "\n")
    assert read_sentences("a.srt", text) == ["one here", "two there"]


def test_rolling_captions_give_each_line_once(read_sentences):
    cues = [
        " \nthe<00:00:01.000><c> fog</c>",
        "the fog\n ",
        "the fog\ncame<00:00:02.000><c> in</c>",
    ]
    text = "WEBVTT\n\n" + "".join(f"00:00.000 --> 00:01.000 align:start\n{cue}\n\n" for cue in cues)
    assert read_sentences("a.vtt", text) == ["the fog", "came in"]


@pytest.mark.parametrize(
    ("utterance", "expected"),
    [
        ("<I want> [/] I want ice+cream +...", "i want i want ice cream"),
        ("+< (be)cause he 0is goed [: went] [* m] !", "because he went"),
        ("my gumma@c &+sn said ↫b-b↫boo@o (1.5) yyy ?", "my gumma said boo"),
    ],
)
def test_chat_codes_are_not_words(read_sentences, utterance, expected):
    assert read_sentences("a.cha", f"@Begin\n*CHI:\t{utterance}\n%com:\tloud\n@End\n") == [expected]


def test_names_that_start_most_cues_are_speaker_labels(read_sentences):
    meeting = build_srt("Ann de Vries: Hello.", "Bob: One thing: fog.", "Ann de Vries: Yes.")
    assert read_sentences("a.srt", meeting) == ["hello", "one thing fog", "yes"]
    film = build_srt("Remember: row.", "Why?", "Remember: fog.")
    assert read_sentences("a.srt", film) == ["remember row", "why", "remember fog"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("fields", ["Layer,Start,End,Style,Name,L,R,V,Effect", "Start,End"])
def test_only_the_dialogue_of_a_substation_file_is_read(read_sentences, fields, line_end):
    events = [
        ("Dialogue", r"{\i1}Well, the fog{\i0}\Ncame"),
        ("Comment", "A note."),
        ("Dialogue", r"{\p1}m 0 0 l 9 9{\p0}"),
        ("Dialogue", r"in.{a remark}"),
        ("Dialogue", r"[horn] Row\hhome\nnow."),
    ]
    text = "[Script Info]\nTitle: Fog\n\n[V4+ Styles]\nFormat: Name, Fontname\nStyle: A,Arial\n\n"
    text += f"[Events]\nFormat: {fields}, Text\n"
    text += "".join(f"{kind}: {fields},{cue}\n" for kind, cue in events)
    expected = ["well the fog came in", "row home now"]
    assert read_sentences("a.txt", text.replace("\n", line_end)) == expected
