"""The figures that Recchia, Jones, Sahlgren and Kanerva (2010) and Sahlgren (2012) give."""

# The paper's tests, each with a pattern that matches its usual file names
TESTS = {
    "ESL": r"esl(50)?",
    "TOEFL": r"toefl(80)?",
    "R&G": r"(en)?rg(65)?",
    "M&C": r"(en)?mc(30)?",
    "Resnik": r"resnik(1995)?",
    "WS-353": r"(en)?(ws|wordsim)353(all)?",
}
CORPORA = {"subset": "6M", "whole": "418M"}

# Tables 3 to 5. The marks are the paper's, for p < .05, one-tailed.
SCORES = {
    ("BEAGLE order", "subset"): ".20 .46† .07 .08 .06 .13*",
    ("BEAGLE-RP order", "subset"): ".26 .46† −.06 −.01 −.04 .12*",
    ("BEAGLE-RP order", "whole"): ".32 .63† .32* .33* .35* .33*",
    ("RPM order", "subset"): ".27 .37† .15 .16 .11 .18*",
    ("RPM order", "whole"): ".38† .65† .50* .70* .63* .32*",
    ("BEAGLE composite", "subset"): ".24 .47† .10 .09 .09 .23*",
    ("RPM composite", "subset"): ".27 .40† .10 .12 .03 .19*",
    ("RPM composite", "whole"): ".42† .66† .49* .70* .60* .32*",
}

# The lecture's examples of decoding
NEIGHBOURS = {
    ("king", "before"): "luther, martin, become, french, dr",
    ("king", "after"): "queen, england, midas, france, jr",
    ("president", "before"): "vice, become, elect, goodway, former",
    ("president", "after"): "roosevelt, johnson, nixon, kennedy, lincoln",
}
MISSPELLINGS = {"recommend": ("recomend", "reccomend", "reccommend")}
