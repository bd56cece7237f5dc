FROM node:20-trixie-slim AS node

FROM rust:1-slim-trixie AS build
COPY --from=node /usr/local/bin/ /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/ /usr/local/lib/node_modules/
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-venv \
    && python3 -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir uv
WORKDIR /src
COPY . .
# Building the package builds the parsers and the pages. EXTRAS="--extra cluster" adds Dask.
ARG EXTRAS=""
RUN UV_PROJECT_ENVIRONMENT=/opt/tcpwhy /opt/uv/bin/uv sync --python /usr/bin/python3 \
    --frozen --no-dev --no-editable --compile-bytecode $EXTRAS

FROM debian:trixie-slim
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3 tshark \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home tcpwhy \
    && install -d -o tcpwhy -g tcpwhy -m 700 /data
COPY --from=build /opt/tcpwhy /opt/tcpwhy
ENV PATH=/opt/tcpwhy/bin:$PATH TCPWHY_DATA_DIR=/data
USER tcpwhy
VOLUME /data
EXPOSE 8642
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8642); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
CMD ["tcpwhy", "serve", "--host", "0.0.0.0"]
