"""The little English grammar that negation, ownership and jobs share."""

from medlex.audit.wording.text import Text


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = words("a an the")
POSSESSIVES = words("his her their 's my your whose")
SUBJECTS = words("he she they it there i we you")
AUXILIARIES = words("is are was were has have had does do did will would can could may might should must")
PREPOSITIONS = words(
    "of in on at by for with without to from into about like than as near over under between among through during"
    " after before since towards toward against per via"
)
CONJUNCTIONS = words(
    "and but or that when while because although though if whereas however until after before since as"
)
ADVERBS = words(
    "also now still currently previously formerly recently often always usually just once then himself herself"
)
# These open the main clause after a long subject, as in "A man with no history of asthma presents with ...".
PRESENTING = words("presents presented comes came arrives arrived complains returns undergoes develops seeks attends")
_OPENS_OBJECT = ARTICLES | POSSESSIVES | words("him them that to with for at on")


def is_inflected_verb(text: Text, at: int, verbs: frozenset[str]) -> bool:
    """Whether the word has the form of "drinks" or "drank". It may still be a plural or an adjective."""
    word, lemma = text.word(at), text.lemma(at)
    return lemma in verbs and word != lemma and not word.endswith("ing")


def has_object(text: Text, at: int) -> bool:
    following = text.word(at + 1)
    return following in _OPENS_OBJECT or following[0].isdigit()


def skip_adverbs(text: Text, at: int, step: int = 1) -> int:
    while text.word(at) in ADVERBS or (text.word(at).endswith("ly") and text.word(at) not in ("family", "assembly")):
        at += step
    return at


def opens_full_clause(text: Text, at: int) -> bool:
    """Whether a subject and its verb start here, before the next item of a list does."""
    if text.word(at) in SUBJECTS:
        return True
    for ahead in text.rest_of_sentence(at):
        word = text.words[ahead]
        if word in AUXILIARIES or word in PRESENTING or word in ("shows", "reveals", "reports", "denies"):
            return True
        if word in CONJUNCTIONS or word in (",", ";", "who", "which", "nor") or word in SUBJECTS or ahead > at + 6:
            break
    return False
