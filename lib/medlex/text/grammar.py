"""English function words and verb forms, shared by the rules for clauses, negation, ownership and jobs."""

from medlex.text.tokens import Text


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = words("a an the")
POSSESSIVES = words("his her their 's my your our whose")
DETERMINERS = ARTICLES | POSSESSIVES | words("this these those another any no each every some several both")
QUANTITIES = words("one two three four five both all some several many none most each neither either")
PERSONAL_SUBJECTS = words("he she they i we you")
SUBJECTS = PERSONAL_SUBJECTS | words("it there")
RELATIVES = words("who whose whom which where")
AUXILIARIES = words(
    "is are was were am has have had does do did will would can could may might should must"
    " isn aren wasn weren hasn haven hadn doesn don didn wouldn couldn shouldn"
)
COPULAS = words("is are was were am be been being become becomes became remains 'm")
PREPOSITIONS = words(
    "of in on at by for with without to from into about like than as near over under between among through during"
    " after before since towards toward against per via"
)
JOINTS = words(", and but or nor")
SUBORDINATORS = words(
    "that when whenever while because although though if whether whereas until after before since as so"
)
CONJUNCTIONS = words(
    "and but or that when while because although though if whereas however until after before since as"
)
ADVERBS = words(
    "also now still currently previously formerly recently often always usually just once then himself herself"
    " sometimes seldom further otherwise already ever"
)
# These open the main clause after a long subject, as in "A man with no history of asthma presents with ...".
PRESENTING = words("presents presented comes came arrives arrived complains returns undergoes develops seeks attends")
HABITS = words("smoking drinking using working gambling being feeling")
_ENDS_PHRASE = PREPOSITIONS | CONJUNCTIONS | AUXILIARIES | RELATIVES | SUBJECTS | PRESENTING
_OPENS_OBJECT = ARTICLES | POSSESSIVES | words("him them that to with for at on")


def has_object(text: Text, at: int) -> bool:
    following = text.word(at + 1)
    return following in _OPENS_OBJECT or following[0].isdigit()


def is_adverb(word: str) -> bool:
    return word in ADVERBS or (word.endswith("ly") and word not in ("family", "assembly", "elderly", "belly", "july"))


def skip_adverbs(text: Text, at: int, step: int = 1) -> int:
    """Return the first position from `at` that holds no adverb."""
    for _ in range(4):
        if not is_adverb(text.word(at)):
            break
        at += step
    return at


def noun_phrase_end(text: Text, at: int) -> int:
    """Return the position after a noun phrase that goes on from `at`, with any "of ..." that belongs to it."""
    for end in text.rest_of_sentence(at):
        word = text.words[end]
        if word != "of" and (not word[-1].isalnum() or word in _ENDS_PHRASE):
            return end
    return text.rest_of_sentence(at).stop
