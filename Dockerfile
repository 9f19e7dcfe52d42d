FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/longtale UV_COMPILE_BYTECODE=1
WORKDIR /source
# Libraries first, so that a change to Longtale reuses their layer. The built-in model is for the embedded set-up.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project --no-install-package xllamacpp
COPY . .
RUN uv sync --frozen --no-dev --no-editable --no-install-package xllamacpp

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home longtale && install -d -o longtale -m 700 /data /secrets
COPY --from=build /opt/longtale /opt/longtale
ENV PATH=/opt/longtale/bin:$PATH LONGTALE_DATA_DIR=/data PYTHONUNBUFFERED=1
USER longtale
WORKDIR /data
EXPOSE 8000
CMD ["longtale", "--host", "0.0.0.0", "--port", "8000", "--no-browser"]
