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
