"""The classes of English words that tell where sentences begin and end."""


def word_set(words: str) -> frozenset[str]:
    """A word in lower case also stands for its capitalized form."""
    return frozenset(form for word in words.split() for form in (word, word[0].upper() + word[1:]))


def _lower_case(words: str) -> frozenset[str]:
    return frozenset(words.split())


SUBJECTS = word_set("i you he she it we they there")

# Seldom part of a name, so that a capital on one says that a sentence begins.
OPENERS = SUBJECTS | word_set(
    """a an the this that these those my your his her its our their some any each every all both no none many
    most much more few several such other others another either neither one two three four five nobody nothing
    everyone everybody everything someone something anyone people who whose what which when where why how
    whether whatever whenever and but or nor so yet if unless although though because since while whereas
    as once until after before about above according across against along among around at between by despite
    during for from in inside into like of on over through throughout to under unlike upon with within without
    is are was were am has have had do does did can could shall should would must let please see note
    not never now then here thus hence therefore however moreover furthermore nevertheless nonetheless
    meanwhile instead otherwise also still even only just perhaps maybe often sometimes later soon today
    yesterday again first next last finally indeed together overall yes oh well thanks thank given using
    based following mr mrs ms dr"""
)

# With a capital, and before a word in lower case, these begin a sentence even if no stop came before.
SURE_OPENERS = frozenset(
    ["The", "This", "These", "There", "It", "We", "They", "She", "If", "When", "Although", "Please", "Here"]
)

# No sentence begins with one of these in lower case after a question or an exclamation.
LINKS = _lower_case(
    "and or but nor of to in on at by for from with as into than that which about between was were be has had"
)

# No title or sentence ends in one of these.
UNFINISHED = LINKS | _lower_case(
    "a an the my your his its our their is are have called named titled entitled said says like"
)

INTERJECTIONS = word_set("o oh ah aha alas lo ha hark hush why what eh ay bah pooh well no yes")

# Names whose mark is part of them, wherever they stand.
EXCLAIMED_NAMES = frozenset(["Yahoo", "Jeopardy", "Wham"])

SPEECH_VERBS = word_set(
    """said says asked asks cried cries shouted shouts yelled yells screamed screams called calls whispered
    whispers replied replies answered answers exclaimed exclaims demanded demands inquired enquired queried
    wondered wonders thought muttered mutters murmured mumbled repeated echoed added adds continued began
    interrupted insisted protested pleaded begged urged ordered commanded suggested offered snapped snaps
    barked growled hissed roared bellowed shrieked squealed gasped groaned moaned sighed sobbed wailed
    stammered blurted breathed retorted responded countered declared announced remarked observed warned teased
    joked prompted ventured agreed wrote writes tweeted recalled recalls explained explains told tells"""
)

# What may follow such a verb when its object is the quotation before it.
AFTER_SPEECH = _lower_case(
    """me you him her us them and as after before when while at in on from with without over through across
    into under between during again back out aloud once one last yesterday today later"""
)

# A letter or a number after one of these is its name: vitamin C, step 2.
LABELLED = word_set(
    """appendix annex article axis band block building case category chapter chromosome class column complex
    day example exhibit experiment factor fig figure form grade group hepatitis item lane level line model
    number option page panel part phase plan point protein question room round row schedule section series
    side size stage step study table title type unit version vitamin volume war week zone"""
)

DAYS_AND_ZONES = word_set(
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday Eastern Central Mountain Pacific"
)
