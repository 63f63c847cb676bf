# The TLS proxy of compose.yaml. Caddy's own image runs as root.
FROM caddy:2 AS proxy
RUN chown -R 10001:10001 /data /config
USER 10001:10001

# The full image has a compiler, for any dependency that has no wheel for this processor.
FROM python:3.12-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY src src
RUN python -m venv /opt/secondear \
    && /opt/secondear/bin/pip install --no-cache-dir --constraint requirements.lock ".[postgres]"

FROM python:3.12-slim-bookworm AS app
RUN useradd --uid 10001 --create-home secondear \
    && install -d -o secondear -g secondear /data /backups
COPY --from=build /opt/secondear /opt/secondear
ENV PATH=/opt/secondear/bin:$PATH \
    SECONDEAR_WORKSPACE=/data/workspace \
    HF_HOME=/data/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8765
CMD ["secondear", "serve", "--host", "0.0.0.0"]
