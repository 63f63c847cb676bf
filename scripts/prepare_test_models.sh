#!/usr/bin/env bash
# Fetches the programs and converts the small models that some tests run, once.
set -euo pipefail
models=${SECONDEAR_TEST_MODELS:-$HOME/.cache/secondear-test-models}
unset PYTHONDONTWRITEBYTECODE # else the tests spend a minute compiling torch
mkdir -p "$models"
cd "$(dirname "$0")/.."
make --silent .venv/.installed

# download REPOSITORY FOLDER FILE... One at a time, since a mirror may not list a repository's files.
download() {
    for file in "${@:3}"; do
        [ -f "$models/$2/$file" ] || .venv/bin/hf download "$1" "$file" --quiet --local-dir "$models/$2"
    done
}

if ! command -v llama-server >/dev/null && [ ! -x "$models/llama.cpp/bin/llama-server" ]; then
    command -v micromamba >/dev/null || { echo "Install llama-server or micromamba first." >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$models/llama.cpp" --channel conda-forge 'llama.cpp=*=cpu*'
fi

# rclone is the S3 server of the tests. Debian's build is too old to serve S3.
[ -x "$models/rclone/bin/rclone" ] ||
    micromamba create --quiet --yes --prefix "$models/rclone" --channel conda-forge rclone

download Xenova/all-MiniLM-L6-v2 minilm tokenizer.json onnx/model.onnx
download onnx-community/pyannote-segmentation-3.0 segmentation onnx/model.onnx
download HuggingFaceTB/SmolLM2-135M-Instruct smollm2 config.json model.safetensors tokenizer{,_config}.json
for voice in ljspeech john; do
    download rhasspy/piper-voices piper en/en_US/$voice/medium/en_US-$voice-medium.onnx{,.json}
done

# Pipecat's pins differ from ours, so it gets an environment of its own.
if [ ! -x "$models/pipecat/bin/uvicorn" ]; then
    python3 -m venv "$models/pipecat"
    "$models/pipecat/bin/pip" install --quiet 'pipecat-ai[websocket]==1.15.0' uvicorn
fi

# So does torch, for fine-tuning and the converters. It sees our packages behind its own.
torch=$models/torch/bin
if [ ! -x "$torch/ct2-transformers-converter" ]; then
    python3 -m venv "$models/torch"
    "$torch/pip" install --quiet --no-compile torch==2.13.0 transformers peft gguf ctranslate2
fi
site='import site; print(site.getsitepackages()[0])'
echo "import site; site.addsitedir('$(.venv/bin/python -c "$site")')" >"$("$torch/python" -c "$site")/secondear.pth"

# And LiveKit, which holds OpenTelemetry back. Its sessions run in our process, so it sees our packages too.
livekit=$models/livekit/bin/python
if ! "$livekit" -c 'import livekit.agents' 2>/dev/null; then
    python3 -m venv --clear "$models/livekit"
    "$livekit" -m pip install --quiet livekit-agents==1.8.10
fi
echo "import site; site.addsitedir('$(.venv/bin/python -c "$site")')" >"$("$livekit" -c "$site")/secondear.pth"

"$torch/python" -c 'import peft, torch.optim; from transformers import AutoTokenizer, LlamaForCausalLM'

[ -f "$models/whisper-tiny/model.bin" ] && [ -f "$models/smollm2.gguf" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$torch/ct2-transformers-converter" --model openai/whisper-tiny --quantization int8 \
    --copy_files tokenizer.json --output_dir "$work/whisper-tiny"
"$torch/python" scripts/smollm_to_gguf.py "$models/smollm2" "$work/smollm2.gguf"
rm -rf "$models/whisper-tiny"
mv "$work/whisper-tiny" "$work/smollm2.gguf" "$models/"
