"""Fetching a call's recording, before its link expires."""

from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

from secondear.features.monitor.intake import scoring_job
from secondear.features.monitor.lease import Lease
from secondear.formats.conversations.reading import Read
from secondear.formats.recordings import Recordings
from secondear.formats.tables import TableOptions
from secondear.formats.vendors.downloads import connect
from secondear.pipeline.platform_import import recording_path, with_channels, with_own_file, with_recording
from secondear.records.conversation import Conversation
from secondear.records.errors import InputError
from secondear.store import conversations, jobs
from secondear.text.masking import Masker
from secondear.workspace import Workspace


def fetch(masker: Masker | None, lease: Lease) -> None:
    """Fetches and stores a call's recording. Of two, it keeps the first, unless only the second is stereo."""
    space = lease.space
    [job] = lease.jobs
    fetched = []
    errors = []
    for scored, (vendor, source) in product(space.scored([job.subject], ()), job.payload.items()):
        if len(scored.conversation.tracks) >= 2:
            continue
        try:
            fetched.append(_with_audio(space, scored.conversation, vendor, **source))
        except InputError as error:
            errors.append(error)
    if errors and not fetched:
        raise errors[0]
    unused = {str(recording_path(space, vendor, source["file"])) for vendor, source in job.payload.items()}
    with lease.finishing() as (db, _):
        if call := conversations.with_keys(db, [job.subject]).get(job.subject):
            unused |= {track.uri for track in call.tracks if track.owned}
            best = max([call, *fetched], key=lambda version: len(version.tracks))
            if best is not call:
                call = replace(
                    call,
                    tracks=best.tracks,
                    audio_hash=best.audio_hash,
                    transcription=None,
                    second_hearing=None,
                    channel_map_declared=best.channel_map_declared,
                    attributes={**best.attributes, **call.attributes},
                )
                conversations.save(db, [masker.conversation(call) if masker else call])
            unused -= {track.uri for track in call.tracks}
            jobs.remove(db, [call.key], "score")
            jobs.add(db, [scoring_job(call)])
            if errors and len(call.tracks) < 2:
                jobs.fail(db, lease.holder, job, str(errors[0]))
    for uri in unused:
        Path(uri).unlink(missing_ok=True)


def _with_audio(
    space: Workspace, call: Conversation, vendor: str, file: str, links: list[str], account: str | None
) -> Conversation:
    path = recording_path(space, vendor, file)
    recordings = Recordings([], space.settings, TableOptions())
    if not links:  # the audio came with the webhook, and its channel layout is not documented
        return with_own_file(Read(conversation=call, channels="mixed"), path, recordings)
    with closing(connect(vendor, space.settings.downloads, account, needs_key=False)) as api:
        usable = [link for link in links if api.authorization or not link.startswith("/")]
        read = with_channels(Read(conversation=call), vendor, api, space.settings, account)
        return with_recording(read, path, usable or links, api, recordings)
