FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python -m venv /opt/konektor
COPY requirements/ requirements/
RUN /opt/konektor/bin/pip install -r requirements/base.txt
COPY . .
# As constraints, dev.txt pins the extra for traces and installs nothing else.
RUN /opt/konektor/bin/pip install -c requirements/dev.txt ".[traces]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home konektor \
    && install -d -o konektor -g konektor -m 700 /data
COPY --from=build /opt/konektor /opt/konektor
ENV PATH=/opt/konektor/bin:$PATH KONEKTOR_HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["konektor"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
