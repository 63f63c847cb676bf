#!/usr/bin/env bash
# Converts the small models that some tests run, once. The converters need torch, so they get a
# throwaway environment.
set -euo pipefail
models=${SECONDEAR_TEST_MODELS:-$HOME/.cache/secondear-test-models}
[ -f "$models/whisper-tiny/model.bin" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$models"
python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet torch==2.13.0 transformers ctranslate2

"$work/venv/bin/ct2-transformers-converter" --model openai/whisper-tiny --quantization int8 \
    --copy_files tokenizer.json --output_dir "$work/whisper-tiny"
mv "$work/whisper-tiny" "$models/"
