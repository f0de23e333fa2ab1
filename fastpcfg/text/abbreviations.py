"""English abbreviations, sorted by what may follow them."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from fastpcfg.errors import FastpcfgError
from fastpcfg.text.words import word_set


class Placement(Enum):
    LEADING = auto()  # stands before something, so ends no sentence: Mr.
    INNER = auto()  # ends one only before a word that opens sentences: Inc. The
    TITLE = auto()  # the same, but not before another title: Rev. Dr.
    TRAILING = auto()  # ends one before any capital: etc.


_LISTS = {
    Placement.LEADING: "mr mrs MR MRS Ms Mx messrs v vs cf viz approx incl excl esp qtd e.g i.e eg ie a.k.a",
    Placement.TITLE: """
        Mme Mmes Mlle prof profs drs Rev Revd Hon Fr Msgr Pres Gov Govs Sen Sens Rep Reps Amb Atty Supt Insp
        Det Gen Lt Lieut Col Maj Capt Cmdr Cdr Adm Brig Sgt Cpl Pvt Pfc Spc Mt Ste
    """,
    Placement.INNER: """
        dr st jr sr Esq inc corp co ltd Bros Pty Cie Mfg assn assoc dept univ Inst govt Natl Intl Dist Div
        ave blvd rd Hwy Ln Pl sq ft Mtn al eds repr cit loc seq pers Cong Sess Cir Supp Stat Proc Acad Sci
        Soc Ph Sc spp sp subsp var pv cv ca est avg resp misc tel ext attn
        jan feb Mar apr Jun jul aug sep sept oct nov dec Mon Tue Tues Thu Thur Thurs Fri
        Ala Ariz Calif Colo Conn Del Fla Ga Kan Ky Md Mich Minn Mont Neb Nev Okla Tenn Tex Va Vt Wis Wyo Ont
        Fig Figs eq eqs eqn eqns vol vols ch pp pg Nos Ref refs pt ver suppl
    """,
    Placement.TRAILING: "etc ibid ff min mins hr hrs sec secs yr yrs mo mos lb lbs oz tsp tbsp qt doz",
}

# Abbreviations before a number, though some are also words: No. 5, Art. IV, Eq. (7).
NUMBERING = word_set(
    """no NO nos Art Arts fig FIG figs eq eqs eqn eqns vol vols ch chap p pp pg ref refs para sec sect pt ver
    suppl Tab App Ex op Reg Res Prop Thm Def Lem Cor Alg Apt Rm Bk b c d r fl"""
)
# Words that are abbreviations only where the sentence plainly goes on: Boston, Mass., and 5 in. long.
DOUBTFUL = word_set("Mass Ill Ind Wash Ore Pa La Ark Miss Cal Sat Sun Wed Id ed op rev trans comm max temp")

_WORD_BEFORE_PERIOD = re.compile(r"(?:[A-Za-z]\.)+[A-Za-z](?=\.|$)|\w+(?:\.(?![A-Z][a-z])\w+)*(?=\.|$)")
_ENGLISH = {word: placement for placement, words in _LISTS.items() for word in word_set(words)}
del _ENGLISH["Al"]


def abbreviation_placements(own: Iterable[str] = ()) -> dict[str, Placement]:
    """The placement of each abbreviation, spelled without its last period, with a user's own among them."""
    entries = tuple(own.split() if isinstance(own, str) else own)
    if others := [entry for entry in entries if not isinstance(entry, str)]:
        raise _refusal(others[0])
    return _placements(entries)


def _refusal(entry: object) -> FastpcfgError:
    return FastpcfgError(f"an abbreviation is a word such as 'approx.', not {entry!r}")


@lru_cache(4)  # each document asks again
def _placements(entries: tuple[str, ...]) -> dict[str, Placement]:
    words = []
    for entry in entries:
        if not (found := _WORD_BEFORE_PERIOD.findall(entry.strip())):
            raise _refusal(entry)
        words += found
    return dict.fromkeys(word_set(" ".join(words)), Placement.INNER) | _ENGLISH if words else _ENGLISH
