FROM python:3.13-slim AS build
WORKDIR /source
RUN python -m venv /opt/adbandit
COPY . .
RUN /opt/adbandit/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.13-slim
# redis-server is the private Redis, for a container that runs without ADBANDIT_REDIS_URL.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home adbandit \
    && install --directory --owner adbandit --group adbandit --mode 700 /data
COPY --from=build /opt/adbandit /opt/adbandit
ENV PATH=/opt/adbandit/bin:$PATH ADBANDIT_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["adbandit", "serve", "--host", "0.0.0.0"]
