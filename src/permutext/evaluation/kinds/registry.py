"""The kinds of test. To add one, define a `KindSpec` in a new module and list it here."""

from permutext.evaluation.items import Kind
from permutext.evaluation.kinds import analogies, associations, categories, norms, ratings, synonyms
from permutext.evaluation.kinds.base import KindSpec

KINDS: dict[Kind, KindSpec] = {
    "ratings": ratings.SPEC,
    "synonyms": synonyms.SPEC,
    "analogies": analogies.SPEC,
    "norms": norms.SPEC,
    "associations": associations.SPEC,
    "categories": categories.SPEC,
}
