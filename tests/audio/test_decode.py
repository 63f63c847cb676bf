import struct
import subprocess
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from secondear import InputError
from secondear.audio.decode import open_audio
from secondear.audio.recording import Recording
from secondear.records.conversation import Track
from tests.calls import RATE, exchange, measure, moments, write


def read(path):
    with open_audio(str(path)) as stream:
        return np.concatenate(list(stream.blocks)), stream


def test_every_encoding_of_one_call_reads_as_that_call(data):
    folder = data / "audio-formats/one-call"
    reference = measure(folder / "stereo-pcm_16.wav")
    for path in folder.iterdir():
        scored = measure(path)
        assert scored.duration_s == pytest.approx(20, abs=0.05), path
        assert scored.layout == ("mixed" if "mono" in path.name else "split"), path
        assert not scored.needs_review, path
        end_within_s = 0.3 if "u8" in path.name else 0.08  # 8 bits turn a faint breath into loud noise
        for role in ("caller", "agent") * (scored.layout == "split"):
            ours, theirs = ([m for m in moments(s, "speech") if m.role == role] for s in (scored, reference))
            assert ours[0].start_s == pytest.approx(theirs[0].start_s, abs=0.08), path
            assert ours[-1].end_s == pytest.approx(theirs[-1].end_s, abs=end_within_s), path


def test_header_variants_decode_as_scipy_reads_them_or_name_the_cause(data):
    from scipy.io import wavfile

    compared = 0
    for path in (data / "audio-formats").glob("[sh]*/*.wav"):
        try:
            samples, _ = read(path)
        except InputError as error:
            assert any(cause in str(error) for cause in ("-bit", "sample rate")), path
            continue
        if not any(word in path.name for word in ("ulaw", "eof", "nonstandard", "extra", "waveformatex")):
            expected = wavfile.read(path)[1]
            scale = 1 if expected.dtype.kind == "f" else 2 ** (8 * expected.itemsize - 1)
            expected = expected / scale - (expected.dtype.kind == "u")
            assert samples == pytest.approx(expected.reshape(samples.shape), abs=1e-5), path
            compared += 1
    assert compared >= 15


@pytest.mark.parametrize("stated_bytes", [0, 4000, 0xFFFFFFFF])
def test_a_wrong_length_in_the_header_loses_no_audio(tmp_path, stated_bytes):
    path = write(tmp_path / "x.wav", exchange())
    content = path.read_bytes()
    path.write_bytes(content[:40] + struct.pack("<I", stated_bytes) + content[44:])
    assert len(read(path)[0]) == len(exchange())


def test_a_file_cut_short_is_read_with_a_warning(tmp_path):
    path = write(tmp_path / "x.wav", exchange())
    path.write_bytes(path.read_bytes()[: 44 + 4 * RATE * 9])
    scored = measure(path)
    assert scored.duration_s == 9
    assert "cut short" in scored.warnings[0]


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 96000])
def test_the_sample_rate_does_not_change_the_timing(tmp_path, rate):
    scored = measure(write(tmp_path / "x.wav", exchange(0.8), rate))
    assert scored.scores["response_gap_p50_s"] == pytest.approx(0.8, abs=0.05)
    assert not scored.needs_review


def test_packets_left_out_during_silence_keep_their_time(tmp_path, ffmpeg):
    source = write(tmp_path / "x.wav", exchange(3))
    [gap] = moments(measure(source), "response_gap")
    keep = f"aselect='not(between(t,{gap.start_s + 0.5},{gap.end_s - 0.5}))'"
    subprocess.run(
        [ffmpeg, "-v", "error", "-i", source, "-af", keep, "-c:a", "pcm_s16le", "x.mka"], check=True
    )
    assert measure(tmp_path / "x.mka").scores["response_gap_p50_s"] == pytest.approx(3, abs=0.05)


def test_a_call_past_the_limit_is_refused_from_its_header(tmp_path):
    path = write(tmp_path / "x.wav", np.zeros(RATE), 8000)
    data_bytes = 7 * 3600 * 8000 * 2
    with path.open("r+b") as file:
        file.seek(40)
        file.write(struct.pack("<I", data_bytes))
        file.truncate(44 + data_bytes)
    with pytest.raises(InputError, match="limit of 6 hours"), open_audio(str(path)):
        pass


def test_a_playlist_is_not_followed(tmp_path):
    write(tmp_path / "other.wav", exchange())
    (tmp_path / "x.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="not audio"):
        read(tmp_path / "x.wav")


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    samples = exchange()
    samples[5000] = np.nan
    with pytest.raises(InputError, match="NaN"):
        measure(write(tmp_path / "x.wav", samples, subtype="FLOAT"))


@pytest.mark.slow
def test_a_long_call_keeps_every_gap_in_the_memory_of_a_short_one(tmp_path):
    peaks = []
    for repeats in (25, 50):
        with soundfile.SoundFile(tmp_path / "x.wav", "w", RATE, 2) as file:
            for _ in range(repeats):
                file.write(exchange(1.2))
        tracemalloc.start()
        scored = measure(tmp_path / "x.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert [gap.duration_s for gap in moments(scored, "response_gap")] == pytest.approx(
            [1.2] * repeats, abs=0.05
        )
    assert peaks[1] < 1.2 * peaks[0]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 47), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_to_a_header_gives_audio_or_a_clear_error(tmp_path_factory, changes):
    path = write(tmp_path_factory.getbasetemp() / "damaged.wav", exchange()[:RATE])
    content = bytearray(path.read_bytes())
    for index, value in changes:
        content[index] = value
    path.write_bytes(content)
    try:
        assert next(Recording([Track(uri=str(path))]).windows()).end_s > 0
    except InputError as error:
        assert ";" in str(error)  # a cause, then a fix
