"""The tables that turn a Penn-style English tree into Universal Dependencies. docs/ud.md explains them.

In each table of patterns, the first line that fits a node decides. Words are in lower case.
"""

MACROS = r"""
# Words
%macro BE       be|is|are|was|were|am|been|being|'s|'re|'m|s|r|m|re|ai|art
%macro HAVE     have|has|had|having|'ve|'d|ve|d|'s
%macro GET      get|gets|got|gotten|getting
%macro SAY      /^(sa(y|id)|t(ell|old)|th(ink|ought)|ask|add|wr[io]te|note|repl|explain|report|kn[oe]w)/
%macro TELL     /^(t[eo]l[ld]|ask|inform|remind|assur|notif|advis|allow|urg|t(each|aught)|convinc|persuad)/
%macro WONDER   /^(kn[oe]w|ask|wonder|see|check|t[eo]l[ld]|sure|understand|figur|decid)/
%macro DAY      /^\d\d?(st|nd|rd|th)?$/
%macro MONTH    /^(jan|feb)(\.|r?uary)?$|^(march|april|may|june|july|aug(\.|ust)?)$/
                |/^(sept?|oct|nov|dec)(\.|[eo]m?ber)?$/
%macro TIME     /^((mon|tues|wednes|thurs|fri|satur|sun)?day|time|night|week|weekend|month|year|hour)s?$/
                |/^(minute|morning|afternoon|evening)s?$/|today|tonight|tomorrow|yesterday|summer|winter
                |spring|while
%macro TITLE    /^(mr|mrs|ms|dr|prof|sen|rep|gen|gov|lt|col|rev)\.?$/|president|senator|sir|judge|professor
                |doctor|minister|leader|secretary|governor|captain|king|queen|sheikh|pope|hurricane
# A name that has one of these is a compound, and not flat as a person's is.
%macro THING    /^(inc|corp|co|ltd|llc|st|ave|rd|dept)\.?$|(tion|ment|ity|ies|ings?|[ae]nce|ics|ces|ers|ts)$/
                |street|road|avenue|park|center|house|hotel|school|college|bank|group|company|court|council
                |church|club|river|lake|bay|beach|island|valley|county|state|day|war|party|army|force|service
                |office|new|north|south|east|west|united|us|"u.s."|mount|fort

# Kinds of node
%macro CLAUSE   @S|SBAR|SINV|SQ|SBARQ|FRAG
%macro CLAUSAL  CLAUSE|VP|RRC|ROOT|TOP
%macro NOMINAL  @NP|NML|NX|NAC|WHNP|REF
%macro NOUNS    @NOUN|PROPN|NML|NX
%macro WH       @WHNP|WHADVP|WHADJP|WHPP
%macro AND      @CCONJ|CONJP
%macro HEAD     (__ ># __)
%macro COMMA    (@PUNCT < /^[,;\/]$/)
%macro OPENING  (@PUNCT [== /L.B-$|``$/ | == /"$/ !$-- /"$/ $++ __])
%macro CLOSING  (@PUNCT == /R.B-$|''$|"$/)
%macro PASSIVE  (@VP <+(@VP) (@AUX < BE|GET $++ (@VP <# /VERB-VB[ND]/)))
# left [last week]
%macro ADVERBIAL (@NP [== /-(TMP|ADV|LOC|DIR|EXT|MNR)/ | !== /-(SBJ|PRD)/ [<<# TIME | < (__ < MONTH)]
                !$- (@VERB < HAVE|/^(t(ake|ook)|spen|wast|need|g[ia]ve)/)])
# saw [him run]
%macro SMALL    (@S $- @VERB|PUNCT > @VP !== /-(ADV|PRP)/ !< (@VP <, /-(VB[DZP]|MD)$/) !$- COMMA)
# it is hard [to say]
%macro EXTRAPOSED (@S|SBAR !$- COMMA [<, (@VP <, PART-TO) | <: @S | <, (__ < that|for|whether)])
# In a flat phrase, a modifier after the head belongs to a later noun: apples and [ripe] plums
%macro OWN_NOUN ?[$-- HEAD $++ (NOUNS=head !$+ NOUNS)]
"""

# What the tags that stay X are. Any others show that a tree is not in Penn's style.
X_TAGS = frozenset(["FW", "GW", "XX", "X"])

TAGS = r"""
PRON:   NN < /^(some|any|every|no)(thing|one|body)$|^none$/
SYM:    NN|UH < /^([%#+]|[:;=]-?[()dp])$/
NUM:    NN|NNP < /^\d[\d.,:\/]*$/
NOUN:   NN|NNS
NOUN:   FW|RB < /^([ap]\.?m|etc)\.?$|^(course|kind|sort)$/
DET:    RB < all|each|no|any|both
ADP:    RB < of|at
ADJ:    RBS|RBR > @NP
ADV:    CC < so
ADJ:    NNP < /^(new|united|national|international|american|supreme|federal|middle|.*ern|great)$/ $+ NNP|NNPS
PROPN:  NNP|NNPS|ADD
SYM:    "$"|"#"|SYM|NFP !< /^([-*~.<>?]+|…)$/
PUNCT:  /^(\W+|-[LR][RSC]B-|HYPH|NFP|SYM|SU)$/
PRON:   DT|WDT !$++ /^(NN|JJ|CD|N[MPX]|QP|ADJP|VB|\$|FW|UCP)/ > @NP|WHNP
            < this|that|these|those|which|whatever
DET:    DT|PDT|WDT
DET:    WP $++ /^(NN|NML)/
PRON:   PRP|PRP$|PRO$|WP|WP$|EX
ADJ:    JJ|JJR|JJS|AFX
PART:   RB < not|n't|nt
ADV:    RB|RBR|RBS|WRB
NUM:    CD|LS
CCONJ:  CC
INTJ:   UH
PART:   POS
PART:   TO|IN < to|ta|na [$+ @VP | == TO !> @PP|QP|WHPP]
PRON:   IN < that >: @WHNP
SCONJ:  IN [> @SBAR | $+ @S|SBAR | $+ (IN $+ @S|SBAR)]
ADP:    IN|TO|RP
AUX:    MD|BES|HVS
# there [is] a ghost
VERB:   /^VB/ < BE !$++ @VP >+(@VP) (@S|SQ|SINV < (@NP <: EX))
AUX:    /^VB/ < BE
AUX:    /^VB/ < HAVE|do|does|did [$++ @VP !$+ CC|"," | > @SQ|SINV | $+ (RB < not|n't|nt)]
AUX:    /^VB/ < GET $+ (@VP < VBN)
VERB:   /^VB/
"""

# From here on a tag has both parts, as in NOUN-NNS. These head a phrase only if it has nothing else.
MINOR = frozenset(["PUNCT", "CCONJ", "CONJP", "EDITED", "PRN", "LST"])

HEADS = r"""
ROOT    leftmost  S SINV SQ SBARQ
S       left      VP S SINV SQ SBARQ ADJP FRAG UCP VERB
S       right     NP PP SBAR ADVP
S       left
SINV    left      VP VERB ADJP SINV AUX S
SQ      left      VP VERB SQ SBARQ ADJP AUX S
SBARQ   leftmost  SQ SBARQ S SINV
SBARQ   left      FRAG VP WHNP WHADVP WHADJP
SBAR    leftmost  S SQ SINV SBARQ FRAG
SBAR    left      SBAR VP NP
RRC     left      VP ADJP NP PP ADVP
FRAG    leftmost  NP ADJP VP S FRAG SQ SBARQ
FRAG    left      PP SBAR WHNP WHADVP ADVP
VP      leftmost  VERB VP
VP      left      AUX ADJP ADJ NOUN PROPN NP
NP      rightmost NOUN PROPN NX SYM-$ SYM-# SYM-NN PRON-NN PRON-PRP
NP      left      NP
NP      rightmost NML NUM QP X
NP      rightmost ADJ ADJP VERB
NP      right     PRON DET ADV
NP      left
PP      leftmost  NP S SBAR SBARQ SQ UCP ADJP FRAG WHNP NML
PP      left      PP VP
PP      right     NOUN PROPN NUM ADJ ADVP ADV ADP
ADJP    rightmost ADJ VERB
ADJP    left      ADJP SYM-$
ADJP    right     NOUN PROPN NML QP NUM ADV ADVP
ADVP    rightmost ADV
ADVP    left      ADVP ADJ ADP NOUN NP
QP      left      SYM-$ SYM-#
QP      right     SYM-NN NOUN NUM QP ADJ DET ADV
WHNP    rightmost NOUN PROPN
WHNP    left      WHNP NP NML PRON DET WHADJP
WHPP    right     WHNP NP WHADVP
WHADJP  rightmost ADJ ADJP ADV
WHADVP  rightmost ADV ADJ
INTJ    left      INTJ
PRN     leftmost  S SINV SQ VP SBAR NP PP ADJP ADVP
"""
# The smaller kinds of noun phrase share the lines of NP.
HEADS += "".join(
    f"{parent} {line[2:]}\n"
    for parent in ("NML", "NX", "NAC", "REF")
    for line in HEADS.split("\n")
    if line.startswith("NP ")
)

# Where the table above is not enough. The pattern's first node is the phrase, and `head` its head child.
SPECIAL_HEADS = r"""
# The first conjunct is the head, but not in: the oil and gas [industry]
conjunct:   NOMINAL <, @NP=head !< /-POS$/ !<, (@NP <- /-POS$/) < AND
conjunct:   NOMINAL < (NOUNS|NUM|PRON=head [$+ (AND $++ NOUNS|NUM|PRON|NP) | $+ (COMMA $++ AND)])
                !< (NOUN-NN $+ (AND $+ (NOUN-NN $+ @NOUN)))
conjunct:   @ADJP|ADVP|QP < (@ADJ|ADJP|ADV|ADVP|VERB|NUM=head [$+ AND | $+ (COMMA $++ @ADJ|ADJP|ADV|ADVP)])
conjunct:   @PP < (@PP=head $++ AND)
conjunct:   @CONJP <, __=head
# So is the first of clauses that stand side by side.
paratactic: @S <, (@S=head < @NP $+ (@PUNCT $++ (@NP $++ (@VP !<<# SAY)) !$+ CLOSING))
paratactic: @S|SQ <, (@S=head $++ @S|SQ|SBARQ) !< @VP
# she is [a poet]; is she [happy]?; [here] is the news; [where] is it?
predicate:  @VP|SQ|SINV|S !< @VP|VERB < /-PRD/=head
predicate:  @VP !< @VP|VERB < (@AUX < BE [$++ (@NP|ADJP|UCP|ADJ|NOUN=head !== ADVERBIAL)
                | $++ @PP|S|SQ|SBARQ=head | $+ @SBAR=head | $+ (@PUNCT|PART $+ @SBAR=head) | $++ @NP=head
                | $++ (@ADVP=head !<<# /ly$|^(either|too|also|always|never|still|just)$/)])
predicate:  @SQ !< @VP|VERB < (@AUX < BE $++ (@NP [$++ @NP|ADJP|UCP=head | $++ @PP|S|ADVP=head]))
predicate:  @SINV <, @ADVP|ADJP|PP=head < (@VP <: (@AUX < BE))
question:   @SBARQ|SBAR < (WH=head $++ (@SQ|S <+(@VP) (@AUX < BE >># @SQ|S))) !> @NP
# I ate [what] you cooked; May [3]; [a lot] of talk; Dr. [Nora] Quist; [of] course
relative:   @SBAR < (@WHNP=head <: (__ < what|whatever|whoever)) !$-- (@VERB < WONDER)
date:       NOMINAL [< (__=head < DAY [$- (__ < MONTH) | $+ (__ < MONTH)]) | < (__=head < MONTH $+ @NUM)]
date:       NOMINAL <, (@NML|NP=head < (__ < MONTH)) <- @NUM
quantity:   NOMINAL <, (@QP=head <- (__ < of))
name:       NOMINAL !< !@PROPN|PUNCT|PART|PRN !< (__ < THING) !< PROPN-NNPS
                < (@PROPN=head !< TITLE)
fixed:      @ADVP <, (__=head < as|of|kind|sort|at) <2 (__ < well|course|of) !<3 __
"""

# The pattern's first node is a child that is not the head. It depends on the head of its parent, or
# on that of the node named `head`.
RELATIONS = r"""
# Punctuation goes with the conjunct that follows, or with the dependent that it sets off.
punct:      @PUNCT [== "PUNCT-." | == OPENING $++ (HEAD !$-- CLOSING) | == CLOSING $-- (HEAD !$++ OPENING)]
punct:      OPENING $++ !@PUNCT=head
punct:      CLOSING [$-- (OPENING $+ __=head) | $-- !@PUNCT=head]
punct:      @PUNCT $+ (AND $++ (!@PUNCT|ADVP|ADV|DET=head))
punct:      @PUNCT $++ HEAD $-- !@PUNCT=head
punct:      @PUNCT $-- HEAD [$++ !@PUNCT|CCONJ=head | !< /^(\.\.+|:)$/ $-- (!@PUNCT=head $-- COMMA)]
punct:      @PUNCT
reparandum: @EDITED

# Fixed expressions and coordination
fixed:      __ < well|as|than|of > @CONJP $-- HEAD
fixed:      __ < of $- (__=head < because|instead|kind|sort !$-- @DET)
fixed:      __ < to $- (__=head < due|prior|according|as|up) > @PP|QP
fixed:      __ < than $- (__=head < rather|more|less) > @PP|QP|SBAR
fixed:      __ < as|that|if|order|well|course $- (__=head < such|so|as|in|of) > @PP|SBAR|ADVP !$- @ADVP
advmod:     @CONJP <<# not
advmod:     @ADV > (@CONJP <<# not > __=head)
cc:preconj: @CCONJ|DET < both|either|neither $++ AND
cc:         AND $-- __ $++ (!@PUNCT|ADVP|ADV|DET|PRON|INTJ|PP=head !== @ADJ !$+ @VP) > CLAUSAL
cc:         AND $-- HEAD > NOMINAL $++ (NOUNS|NP=head !$+ NOUNS)
cc:         AND $-- !@PUNCT [$++ !@PUNCT|ADVP|ADV|PART|SYM|CCONJ=head | $++ !@PUNCT=head]
cc:         AND

conj:       @VP $-- (@VP|VERB ># __) [$-- AND | $-- @VP]
conj:       @NP $-- (@NP ># __) $ (AND $-- @NP)
conj:       NOUNS|NUM $-- HEAD > NOMINAL $ (AND $-- HEAD) !$+ NOUNS
conj:       @ADJ|ADJP|VERB|ADV|NUM|ADP|AUX|NML|NOUN $- (AND $-- (__=head !== @PUNCT !$- COMMA)) $++ HEAD
conj:       !@INTJ|PRN $-- HEAD !== (@ADVP|ADV|ADJ|DET $+ !@PUNCT|CCONJ)
                [$- AND | $- (@ADVP|ADV $- AND) | > @UCP $ AND | $- COMMA $++ AND !> CLAUSAL]
conj:       __ <<# /^etc\.?$/

# Function words
discourse:  SYM-NFP|SYM-UH|NUM-LS|@INTJ|LST
vocative:   /^NP.*-VOC/
expl:       @NP <: PRON-EX
aux:pass:   @AUX < BE|GET $++ (@VP <+(@VP) (/VERB-VB[ND]/ >># @VP) !< @AUX)
cop:        @AUX < BE !$++ @VP
cop:        @SQ|S|VP $-- (WH|ADVP|ADJP|PP ># __) <<# @AUX
aux:        @AUX
mark:       PART-TO
mark:       @SCONJ
mark:       @ADP|DET|VERB|ADJ [> @SBAR | > @PP $++ (CLAUSE ># __ !<# @WHNP)]
case:       PART-POS
case:       @ADP|VERB|ADJ|SYM > @PP|WHPP $++ HEAD
compound:prt: @PRT
compound:prt: ADP-RP > @VP

# Subjects, and what looks like one
acl:relcl:  @S $-- (@WHNP ># @SBAR)
expl:       @NP <<: it [$++ (@VP <+(@VP|ADJP) (EXTRAPOSED $-- @ADJP|ADJ|NP $-- @AUX))
                | $++ (@VP < (@ADJP < EXTRAPOSED)) | $++ (@VP < (__ < /^(seem|appear)/) < @SBAR)
                | $++ (@ADJP $++ EXTRAPOSED)]
csubj:      EXTRAPOSED [$-- @ADJP|ADJ | $-- @NP $-- @AUX] >+(@VP|ADJP) (@S|SQ < (@NP <<: it))
# told [him] to go; saw [him] run
iobj:       @NP $++ (@VP < PART-TO) > (SMALL $-- (__=head < TELL))
obj:        @NP $++ HEAD > (SMALL $-- @VERB=head)
vocative:   @NP > @S $+ (COMMA [$+ (@VP <, /-VB$/) | $+ @INTJ | $++ (@NP $++ @VP) $- (__ <<# @PROPN)])
                !== ADVERBIAL
obl:unmarked: ADVERBIAL > CLAUSAL [$++ (@NP $++ @VP) | == /-/]
nsubj:outer: @NP > @S $+ (@VP <+(@VP) (@S|SBAR ># @VP !<# @WHNP))
nsubj:pass: @NP > @S|SINV|SQ $++ PASSIVE !$++ (@NP !== ADVERBIAL)
nsubj:pass: @NP > @SQ|SINV $- (@AUX < BE) $+ (@VP <# VERB-VBN)
nsubj:      @NP > @S $++ HEAD !$++ (@NP !== ADVERBIAL $++ HEAD)
nsubj:      @NP > @SQ|SINV !$-- (@NP $-- @AUX|VERB|VP) [> @SINV | $-- (__ < BE|HAVE) | $-- @AUX | $++ HEAD]
nsubj:      /^NP.*-SBJ/
nsubj:      @NP $-- (@VERB < BE) !$-- @NP
nsubj:      @SBAR <# @WHNP > @S $+ @VP
csubj:      @S|SBAR > @S $+ @VP !$-- @NP

# A wh-phrase has the role of the gap in its clause: what did you talk [about]?
case:       @PP <: @ADP >+(@VP|S|SQ|ADJP) (@SBAR|SBARQ < @WHNP=head)
nsubj:pass: @WHNP $++ (@S|SQ !< @NP < PASSIVE)
nsubj:      @WHNP $++ (@S|SQ [!< @NP < (@VP !< PART-TO) | <, (@VERB !< BE)])
obl:        @WHNP $++ (@S|SQ <+(@VP|S|ADJP) (@PP <: @ADP > __=head))
obj:        @WHNP $++ (@S|SQ <+(@VP) (@VP < (@S=head <: (@VP < PART-TO) !$ @NP !<<# @PART|AUX)))
obj:        @WHNP > CLAUSAL
obl:        @WHPP > CLAUSAL
advmod:     @WHADVP|WHADJP > CLAUSAL

# Objects and prepositional phrases
obl:unmarked: ADVERBIAL > CLAUSAL|ADJP|ADVP|PP
iobj:       @NP > @VP $- @VERB [$+ (@NP !== ADVERBIAL) | $- (__ < TELL)]
xcomp:      @NP $- (@NP $- @VERB) $-- (__ < /^(call|name|ma[kd]|consider)/)
xcomp:      @NP $-- (@VERB < /^(bec[oa]m|seem|remain)/)
obj:        @NP|UCP|NOUN|PROPN|PRON > @VP|SQ $-- @VERB
obl:agent:  @PP <, (__ < by) $-- VERB-VBN
advcl:      @PP <# (CLAUSE !<# @WHNP) > CLAUSAL|ADJP|ADVP
acl:        @PP <# (CLAUSE !<# @WHNP)
nmod:       @PP $- (@NP ># __) [> @FRAG|S | <, (__ < of|for|with|to|in|on|at|from|about)]
obl:        @PP > CLAUSAL|ADJP|ADVP|WHADJP
nmod:       @PP|WHPP

# Clauses
acl:relcl:  @SBAR > NOMINAL [< WH | <: (@S < @NP) ]
acl:relcl:  @RRC
acl:        @VP|S|SBAR > NOMINAL $-- HEAD
advcl:relcl: @SBAR <, (@WHNP <<# which) $- COMMA
obj:        @SBAR <# @WHNP > @VP
ccomp:      @SBAR|SBARQ|SQ [> @VP|ADJP $-- @VERB|ADJ | $- (@ADJP ># __) > @ADJP|S|SINV|FRAG]
                !$- COMMA !<, @ADV|ADVP !< (@SCONJ !< that|whether)
                !< (@WHADVP <<# when|where|whenever|wherever) !== /-(ADV|TMP|PRP)/
ccomp:      @SBAR <, (__ < if) $-- (@VERB < WONDER)
advcl:      @SBAR
# [It works], she said
ccomp:      CLAUSE $ (@VP|VERB ># __ [<<# SAY | $-- (COMMA $+ CLOSING)])
                [$++ HEAD $+ @PUNCT !<, (@VP <, /TO|VB[GN]/) | $- @PUNCT < @NP]
ccomp:      @S > @VP < (@NP $++ (@VP <, /-(VB[DZP]|MD)/)) !$- COMMA
advcl:      @S > @VP [$- COMMA | $-- @NP|PP|ADVP|S !$-- (@VERB < TELL) | == /-(ADV|PRP)/
                | $-- (@VERB < /^(c[oa]me|went|stop|call)/) < (@VP < PART-TO)] !<# @ADJP
xcomp:      @S > @VP|ADJP
advcl:      @S > CLAUSAL !< @NP $++ HEAD
parataxis:  CLAUSE
appos:      @NP > @FRAG $-- (@NP ># __)
parataxis:  @PRN <# CLAUSE
xcomp:      @ADJP|ADJ|VP > @VP

# Modifiers
nmod:poss:  __ [== /-(PRP|WP|PRO)\$/ | <- PART-POS] OWN_NOUN
det:predet: DET-PDT
det:        @DET OWN_NOUN
# MASC makes one quantifier of: [a lot of] talk
case:       @ADP < of >- (@QP ># __ $++ (NOUNS=head !$+ NOUNS))
nmod:       NOUNS !$+ NOUNS $-- (@QP ># __ <- (__ < of))
compound:   @NUM > @QP $+ @NUM=head
nmod:unmarked: __ [< MONTH $ (HEAD < DAY) | == @NUM $ (__ <= (__ < MONTH)) | < /^[ap]\.?m\.?$/]
flat:       @NUM $- (@NOUN|PROPN ># __)
amod:       @QP <<# @ADJ|ADV|DET OWN_NOUN
nummod:     @NUM|QP [$+ (@NOUN=head $+ NOUNS) | $+ (PUNCT-HYPH $+ __=head) | OWN_NOUN]
amod:       @ADJ|ADJP|VERB|VP|UCP|WHADJP > NOMINAL [$+ (PUNCT-HYPH $+ __=head) | OWN_NOUN]
advmod:     @ADV|ADVP|PART|ADP|WHADVP|ADJ ?[$-- HEAD [$- AND|PUNCT $++ @VP|S|ADJ|ADJP|PP|NP=head
                | $- @VP|S $+ @VP|S=head] | > @ADJP $+ @ADV=head !< not|n't]
nmod:desc:  @PROPN < TITLE $++ HEAD
flat:       @PROPN|X $-- (@PROPN|X ># __)
obl:unmarked: @NP|NML|NOUN > @ADJP|ADVP|PP
compound:   NOUNS|X|NAC [$++ HEAD ?[$+ (PUNCT-HYPH $+ __=head) | $+ (@NOUN=head $+ @NOUN)]
                | $+ NOUNS OWN_NOUN]
conj:       @NP $-- (@NP ># __) $ (@NP $- COMMA !># __) $- COMMA > (__ <5 __)
nmod:unmarked: @NP > NOMINAL [== ADVERBIAL | $- @NP]
appos:      @NP|PRN|NOUN|PROPN > NOMINAL $-- HEAD
compound:   @NP|SYM > NOMINAL $++ HEAD
parataxis:  __ > CLAUSAL|INTJ|UCP
"""
