"""Common English words by word class and by semantic category. The lists are model-labelled."""

WORD_CLASSES = {
    "nouns": "house river country school family village system book company problem road island",
    "verbs": "make bring give keep provide create build find receive protect prevent develop",
    "past verbs": "took gave became began went came wrote saw grew knew fell drew",
    "adjectives": "large small important strong good new popular different serious simple great",
    "adverbs": "often usually generally quickly rarely sometimes always never widely easily",
    "prepositions": "in on at from with into through under between during against across",
    "pronouns": "he she they we it you i who",
}

SEMANTIC_CATEGORIES = {
    "animals": "dog cat horse cattle sheep pig wolf deer lion rabbit goat bird",
    "food": "bread meat cheese rice milk fruit sugar butter wine beer corn soup",
    "countries": "france germany italy spain russia china japan poland sweden india egypt brazil",
    "music": "piano guitar violin song melody orchestra singer album concert jazz opera drums",
    "sport": "football baseball basketball hockey tennis soccer cricket league coach tournament",
    "military": "army navy troops soldiers battle artillery infantry weapons attack forces",
    "finance": "bank money tax credit debt investment income price loan market budget",
}
