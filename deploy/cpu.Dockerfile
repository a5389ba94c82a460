# From the repository's root: docker build -f deploy/cpu.Dockerfile -t ecr:cpu .

FROM python:3.11-slim-bookworm AS installed
RUN --mount=target=/source pip install --no-cache-dir "/source[server,annotate,discourse]"

# The hub's cache stays behind in this stage.
FROM installed AS encoders
RUN ecr-server export-encoders learned bert triggers --model-dir /opt/encoders && chmod -R a+rX /opt/encoders

FROM installed
COPY --from=encoders /opt/encoders /opt/encoders
RUN install -d -o 10001 -g 10001 -m 700 /backups
ENV ECR_MODEL_DIR=/opt/encoders HOME=/tmp NUMBA_CACHE_DIR=/tmp PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 50051 8750
CMD ["ecr-server", "serve"]
