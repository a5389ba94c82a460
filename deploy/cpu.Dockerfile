# From the repository's root: docker build -f deploy/cpu.Dockerfile -t ecr:cpu .

# torch exports the encoders in this stage, and stays behind.
FROM python:3.11-slim-bookworm AS encoders
COPY . /source
RUN pip install --no-cache-dir "/source[server,export]"
RUN ecr-server export-encoders learned bert --model-dir /opt/encoders && chmod -R a+rX /opt/encoders

FROM python:3.11-slim-bookworm
RUN --mount=target=/source pip install --no-cache-dir "/source[server,annotate,discourse]"
COPY --from=encoders /opt/encoders /opt/encoders
ENV ECR_MODEL_DIR=/opt/encoders HOME=/tmp NUMBA_CACHE_DIR=/tmp PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 50051 8750
CMD ["ecr-server", "serve"]
