"""Whether a judge may stand in for people, as it was found and as it holds today."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from secondear.records.conversation import Conversation
from secondear.records.score import Assessment, Source

VerdictName: TypeAlias = Literal[
    "insufficient", "ceiling", "rubric_unclear", "not_trusted", "inconclusive", "recalibrate", "trusted"
]
StandingName: TypeAlias = VerdictName | Literal["not_validated", "stale"]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    judge: str
    fingerprint: str
    dimension: str
    human_dimension: str
    name: VerdictName
    reason: str
    languages: tuple[str, ...] | None  # those that it covers; None if the rated calls stated none
    served_models: tuple[str, ...] = ()
    stale_because: str | None = None
    look: int = 1  # how many times the question had been asked of a growing set of ratings


@dataclass(frozen=True)
class Standing:
    name: StandingName
    reason: str
    except_languages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verdicts:
    newest_first: Sequence[Verdict] = ()

    def latest(self, fingerprint: str, dimension: str) -> Verdict | None:
        matching = (v for v in self.newest_first if (v.fingerprint, v.dimension) == (fingerprint, dimension))
        return next(matching, None)

    def standing(
        self, judge: Source, dimension: str, languages: Collection[str], served_models: Collection[str | None]
    ) -> Standing:
        """Returns how far this judge is trusted in these languages, with these served models."""
        latest = self.latest(judge.fingerprint, dimension)
        if latest is None:
            for earlier in self.newest_first:
                if earlier.dimension == dimension and _rubric(earlier.judge) == _rubric(judge.name):
                    was = "an earlier form of this judge" if earlier.judge == judge.name else earlier.judge
                    return Standing("stale", f'The verdict was for {was}. Run "secondear revalidate".')
            return Standing("not_validated", "It has not been compared with people's ratings.")
        if latest.stale_because:
            return Standing("stale", latest.stale_because)
        if latest.served_models and (others := set(filter(None, served_models)) - set(latest.served_models)):
            reason = f"{min(others)} answered, but the verdict was for {', '.join(latest.served_models)}."
            return Standing("stale", f'{reason} Run "secondear recheck".')
        spoken = set(map(base_language, languages))
        others = spoken - set(spoken if latest.languages is None else latest.languages)
        if others and others == spoken:
            return Standing(
                "not_validated", f"The verdict does not cover the language {', '.join(sorted(others))}."
            )
        return Standing(latest.name, latest.reason, tuple(sorted(others)))

    def of(self, judgement: Assessment, dimension: str, conversation: Conversation) -> Standing:
        language = conversation.fields().get("language")
        served = [judgement.details.get("served_model")]
        return self.standing(judgement.source, dimension, [str(language)] if language else [], served)


def base_language(tag: str) -> str:
    """Returns a language tag without its region, so that en-GB and en_US are both en."""
    return tag.replace("_", "-").partition("-")[0].strip().lower()


def _rubric(judge: str) -> str:
    return judge.rpartition("/")[2]
