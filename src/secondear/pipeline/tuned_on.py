"""The conversations that a judge was tuned on, which can say nothing of how good it is."""

from secondear.records.fingerprint import fingerprint
from secondear.records.rubric import Rubric
from secondear.store import conversations, recipes, tunings
from secondear.text.quoting import sentences, words
from secondear.workspace import Workspace

_LEAST_WORDS = 4  # a shorter sentence could be anybody's


def sentence_hashes(rubric: Rubric) -> set[str]:
    """Returns a hash of each sentence that the judge reads, wherever in the rubric it stands."""
    texts = [rubric.instructions]
    for dimension in rubric.dimensions:
        texts += [dimension.guidance, dimension.question, *dimension.anchors.values()]
    hashes = {fingerprint(words(d.guidance)) for d in rubric.dimensions if d.guidance.strip()}
    for text in texts:
        for sentence in sentences(text):
            if len(its_words := words(sentence)) >= _LEAST_WORDS:
                hashes.add(fingerprint(its_words))
    return hashes


def tuned_keys(space: Workspace, rubric: Rubric) -> set[str]:
    """Returns the keys that the rubric lists, its examples', and those that tuned any guidance it copies."""
    examples = [example for dimension in rubric.dimensions for example in dimension.examples]
    keys = {*rubric.tuned_on, *(example.key for example in examples if example.key)}
    ids = [example.conversation for example in examples if example.conversation and not example.key]
    hashes = sentence_hashes(rubric)
    with space.database.reading() as db:
        keys.update(conversations.keys_where(db, "id", ids))
        for tuning in tunings.every(db):
            if hashes.intersection(tuning.sentences):
                keys.update(tuning.keys)
    return keys


def tuned_keys_by_judge(space: Workspace) -> dict[str, set[str]]:
    """Returns the keys by fingerprint, for each judge that has any."""
    with space.database.reading() as db:
        known = recipes.by_fingerprint(db)
    return {judge: keys for judge, recipe in known.items() if (keys := tuned_keys(space, recipe.rubric))}
