import random
import textwrap
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError
from fastpcfg.text.sentences import split, stream
from fastpcfg.text.unspaced import words_of


def show(sentences):
    return " | ".join(" ".join(token.text for token in sentence) for sentence in sentences)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't, won't and cannot.", "I ca n't , wo n't and can not ."),
        ("She’d said “it’s Jo’s”.", "She 'd said \" it 's Jo 's \" ."),
        ("The dogs' bowls (all 3) shouldn't've", "The dogs ' bowls ( all 3 ) should n't 've"),
        ("a well-known non-profit e-mail on COX-2", "a well - known non-profit e-mail on COX-2"),
        ("$1,200.50, or 3.5% at 10:30 on 9/11", "$ 1,200.50 , or 3.5 % at 10:30 on 9/11"),
        ("and/or AT&T -- well... no—yes", "and / or AT&T -- well ... no — yes"),
        ("See https://example.org/a-b?c=1. Then stop.", "See https://example.org/a-b?c=1 . | Then stop ."),
        (
            "(www.example.org) or a.b@example.org, @jo #tag",
            "( www.example.org ) or a.b@example.org , @jo #tag",
        ),
        ("Nice👍🏽👍 👩\u200d💻🇮🇸", "Nice 👍🏽 👍 👩\u200d💻 🇮🇸"),
        ("Great! 😀 See you :)", "Great ! 😀 | See you :)"),
        ("cafe\u0301 co\xadoperate हिन्दी", "café cooperate हिन्दी"),
        ("\ufeffOne\ttwo\xa0three.\r\n", "One two three ."),
        ("Dr. J. Smith of the U.S. Army left. He ran.", "Dr. J. Smith of the U.S. Army left . | He ran ."),
        ("Tell me. John said no. See No. 5.", "Tell me . | John said no . | See No. 5 ."),
        ("It is Acme Inc. The end.", "It is Acme Inc . | The end ."),
        ('"Why?" he asked. "Go. Now!" She went.', '" Why ? " he asked . | " Go . | Now ! " | She went .'),
        ("hi there. how are you?! fine", "hi there . | how are you ?! | fine"),
        ("a \x1b[1;32mgreen\x1b[0m one", "a green one"),
        ("no stop\n\nnext one", "no stop | next one"),
        ("A Title\nThe first line of the text is\nlong.", "A Title | The first line of the text is long ."),
        ("Title\n=====\nText", "Title | ===== | Text"),
        ("Buy:\n- milk\n- eggs\n1. Go home.", "Buy : | - milk | - eggs | 1 . Go home ."),
        ("We met\nJohn there.", "We met John there ."),
        (" \n\n", ""),
        ("@97sides #2020vision #1 @ 5", "@97sides #2020vision # 1 @ 5"),
        ("a &amp; b &#39; &#x27; &lt;AT&amp;T> a&b", "a &amp; b &#39; &#x27; &lt; AT&amp;T > a & b"),
        ("See Vol. II, No. 5 and Eq. (7).", "See Vol. II , No. 5 and Eq. ( 7 ) ."),
        ("In Boston, Mass., at the Mass. It ended.", "In Boston , Mass. , at the Mass . | It ended ."),
        ("It is so. (Vale, p. 12) We go.", "It is so . ( Vale , p. 12 ) | We go ."),
        ("It failed.12 We use python3.11 Now", "It failed . 12 | We use python3.11 Now"),
    ],
)
def test_split(text, expected):
    assert show(split(text)) == expected


# Each | stands before the white space between two sentences.
PARAGRAPHS = [
    "He died in 2014.[4]| His wife survived him.[5]",
    'It was "odd."[6][7]| So it is.[citation needed]| It is.[3]: 12–13| Yes.[note 2]| So.²| Done.',
    "He left the U.S.[4]| Smith et al. [5] and Lee et al. (2001) agree.",
    '"Is it raining?" Nora asked.| “Why?” Mrs. Vale said softly.| "No!" Tom\'s mother cried.| "Go!" I said.',
    '"Stop!"| Nora began to run.| "Why?"| She asked for help.| "Who?"| Tom said nothing.',
    "He wrote, 'It is late.' and left.| 'It is late.'| And he left.",
    'They played Jeopardy! on Friday.| We saw Oklahoma! in May.| She sang "Help!" (1965) there.',
    "We love Paris!| Food is cheap.| Alas! he was late.",
    "It costs approx. $40.| Take Eq. (7) as given.| See Vol. II now.| We hired Nora I. Quist.",
    'She wrote "slow [...]" (Vale 12).| He wrote "[…] It is slow." (Vale 13)| Then he left.',
    "So did I.| Nora took vitamin C.| Doctors keep it at 4 °C.| J. R. Vale is at 405 W. Elm St.| He is.",
    "We met at 5 p.m. Monday.| We left at 6 p.m.| Nora had pears, figs, etc.| Tom had 2 tbsp. of oil.",
    "The U.S. Senate met in the U.S.| However, Roe v. Wade stood.| It helps with MS.| Patients agree.",
    "He was born c. 1500, i.e. The Year.| He said no.| 5 men left.| It sold well.| iPhones did too.",
    "I like the app.| I ate a fig.| I read Vol. I of it.| Rev. Dr. Lee met Amartya Sen.| He left.",
    "The mgmt. team left.| It is small (p<.05) and costs $.6 billion.",
    "It rained (see above. It is long) and (oh!) we left.| (It did.)| We ran.",
    "Do this:| 1. Boil the water| 2. Add the rice",
    "Do this:| 1. Boil it.| 2. Wait 10 min.| Go to step 3.| Eat.",
    "Steps:| 1) Boil the water| 2) Add the rice",
    "We saw two things: 1) Mice eat, 2) Rats do not.",
    '"Wait—"| He stopped.| Well... maybe.| _It was late._| **Be calm.**| Go.',
    "Discussion| We show it in The Times and in his novel The Road.",
    "Nice one :)| See http://example.org/a| It is new ******| Kay 04/26/2001 07:17 AM| Will you come?",
]
LAYOUTS = [
    "He died in 2014. [4]| His wife survived him. [5]",
    "It works.| [4] showed that.",
    "It says so. . . .| We agree.",
    "MILL OWNERS FEAR DAMAGE FROM A U.S.-JAPAN RIFT|\n  Trade friction between the\n  two has grown.",
    'ACME INC &lt;ACM> SETS PAYOUT|\n  "We are glad," it said.',
    "BIG BANK SEES RATES FALL|\n  3M said so.",
    "OIL PRICES RISE\nAS WINTER NEARS|\nTraders were busy.",
    "WHO WON?| NOBODY KNOWS|\n  Traders were busy.",
    "THE SOFTWARE IS PROVIDED AS IT IS, WITHOUT ANY\nWARRANTY OF ANY KIND, AND NOBODY IS LIABLE.",
    "Chapter One|\nIt rained.|\nChapter Two|\nRain fell.|\n2.1 Related Work|\nSmith ran.",
    "Storm hits the coast as thousands flee|\nOn Monday it came ashore and\nmoved north.",
    "Mice that lack the receptor keep to their old habits long after the rewards have ended|\n"
    "Mutant mice were trained on one odour and then on a\nsecond.",
    "            It was written by\nMary Smith in the last of her\nyears.",
    "Early life|\nHe was born.",
    "# Title|\nsome text|\n## Next|\nMore.",
    "District Court Judge Mary Smith and Attorney General\nJohn Vale said so.",
    "The review appeared last week in\nThe Times, beside one of his novel\nThe Road.",
    "Do this:|\n1. Boil the water until it\n   bubbles|\n2. Add the rice|\na) one|\nb) two",
    "It is all set out at some length in Table\n2.| Then it ends.",
]


def as_written(text):
    return [text[sentence[0].start : sentence[-1].end] for sentence in split(text)]


@pytest.mark.parametrize("marked", PARAGRAPHS + LAYOUTS)
def test_sentence_ends(marked):
    assert as_written(marked.replace("|", "")) == [sentence.strip() for sentence in marked.split("|")]


@pytest.mark.parametrize("marked", PARAGRAPHS)
def test_a_wrapped_line_is_no_title(marked):
    text = marked.replace("|", "")
    for width in range(32, 80):
        wrapped = textwrap.fill(text, width, break_on_hyphens=False)
        assert show(split(wrapped)) == show(split(text))


@pytest.mark.parametrize("own", [["Abb.", "bzw.", "Dipl.-Ing."], ("abb", "bzw", "Ing"), "Abb. bzw. Ing."])
def test_abbreviations_of_ones_own(own):
    text = "Siehe Abb. Drei bzw. Vier bei Ing. Roth."
    assert show(split(text, own)) == text[:-1] + " ."
    assert [sentence for some in stream([text], own) for sentence in some] == split(text, own)
    assert len(split(text)) == 4


@pytest.mark.parametrize("own", [["..."], [""], [3]])
def test_an_abbreviation_is_a_word(own):
    with pytest.raises(FastpcfgError, match="an abbreviation is a word"):
        split("Go.", own)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("猫が寝る。", True),
        ("私はiPhoneを2台、昨日買いました。", True),
        ("我们今天去北京。", True),
        ("ฉันชอบกินข้าวผัดมาก วันนี้อากาศดีมากเลยนะ", True),
        ("猫 が 寝る 。", False),
        ("ありがとう ござい ます 。", False),
        ("東京", False),
        ("We went to 東京都庁 today.", False),
        ("나는 학교에 간다.", False),
    ],
)
def test_text_without_spaces_is_noticed(text, expected):
    assert [isinstance(words_of(sentence), FastpcfgError) for sentence in split(text)] == [expected]


PIECES = ["It", "Nora", "asked", "Dr", "etc", "1", "2", "[4]", "...", ":)", *'.?!"():', *"    \n\n"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_a_stream_of_lines_gives_the_same_sentences_and_loses_nothing(text):
    sentences = split(text)
    assert [sentence for some in stream(text.splitlines(keepends=True)) for sentence in some] == sentences
    assert "".join(token.text for sentence in sentences for token in sentence) == "".join(text.split())


PROSE = (
    'Mr. Lee moved to the U.S. in May. "Is it far?" his well-read aunt asked. It was not... or so Prof. '
    "Ames of New York said (see Fig. 2). They paid $5.50, e.g. for tea! Nobody minded."
)


def test_wrapping_and_chunks_change_nothing():
    generator = random.Random(0)
    assert len(split(PROSE)) == 5
    for width in range(12, 90):
        text = textwrap.fill(PROSE, width) + "\n"
        assert show(split(text)) == show(split(PROSE))
        chunks = [""]
        for line in text.splitlines(keepends=True):
            chunks[-1] += line
            chunks += [""] * generator.randint(0, 1)
        assert [sentence for some in stream(filter(None, chunks)) for sentence in some] == split(text)


def test_a_finished_line_is_answered_at_once_and_any_other_after_a_pause():
    answers = stream(["It sat. It ran.\n", "Ask Dr.\n", "Lee.\n", "no stop\n", "", "last"])
    assert list(map(show, answers)) == ["It sat . | It ran .", "", "Ask Dr. Lee .", "", "no stop", "", "last"]


def test_text_without_stops_is_cut_only_at_line_ends():
    assert list(map(len, split("and so on " * 1000 + "\nand on"))) == [3000, 2]
    lengths = [len(sentence) for sentence in split("and so on\n" * 1000)]
    assert sum(lengths) == 3000
    assert 0 < max(lengths) - limits.RUNNING_SENTENCE_TOKENS <= 3


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text() | st.text("aAn't.-’ \n1,/@:)\"\xad\u200d…"))
def test_tokens_cover_the_visible_text_in_order(text):
    position, skipped = 0, ""
    for token in (token for sentence in split(text) for token in sentence):
        assert position <= token.start < token.end
        assert token.text.split() == [token.text]
        if text.isascii():
            assert token.text == text[token.start : token.end].replace(" ", "") or not text.isprintable()
        skipped += text[position : token.start]
        position = token.end
    assert all(unicodedata.category(character)[0] in "ZCM" for character in skipped + text[position:])


def test_a_lone_surrogate_is_a_token():
    assert show(split("a \udc80. b")) == "a \udc80 . | b"
