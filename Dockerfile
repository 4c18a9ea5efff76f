# The image in which the agent's commands run. runbook builds it on first use.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS sandbox

# The root is read-only at run time, so Python could never cache its own bytecode.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bash coreutils jq python3 ripgrep \
    && python3 -m compileall -q "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

# A login shell, which Codex uses, would reset the PATH.
RUN echo 'PATH=/workspace/helpers:$PATH' > /etc/profile.d/helpers.sh

USER 65534:65534
WORKDIR /workspace
CMD ["bash"]

# The service, from a checkout: docker build --target service -t runbook .
FROM ${BASE_IMAGE} AS python

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

FROM python AS installed

COPY . /source
RUN python3 -m venv /opt/runbook && /opt/runbook/bin/pip install --no-cache-dir '/source[serve]'

FROM python AS service

COPY --from=installed /opt/runbook /opt/runbook
RUN install -d -o 65534 -g 65534 -m 700 /data
ENV PATH=/opt/runbook/bin:$PATH RUNBOOK_STORE=/data/store
USER 65534:65534
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python3", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["runbook", "serve", "--host", "0.0.0.0"]
