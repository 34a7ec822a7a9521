# The context has Node and the tools as archives, so no step here needs a network.
ARG BASE=python:3.12-slim
FROM ${BASE}
USER 0

ADD node/*.tar /opt/greensand/node/
COPY tools /opt/greensand/tools
ENV PATH=/opt/greensand/node/bin:$PATH npm_config_update_notifier=false npm_config_fund=false \
    npm_config_audit=false
RUN echo 'sandbox:x:10001:10001:sandbox:/tmp/home:/bin/sh' >> /etc/passwd && \
    echo 'sandbox:x:10001:' >> /etc/group && \
    cd /opt/greensand && mkdir packages && chown 10001:10001 packages && \
    cd tools && npm ci --offline --ignore-scripts --cache /tmp/npm && \
    ln -sf ../typescript/bin/tsc node_modules/.bin/tsc && \
    rm -rf archives package-lock.json /tmp/npm /tmp/node-compile-cache

# The root is read-only later, so the runner's imports are compiled now.
COPY runner /opt/greensand/lib/greensand_runner
RUN site="$(python -c 'import site; print(site.getsitepackages()[0])')" && mkdir -p "$site" && \
    echo /opt/greensand/lib > "$site/greensand.pth" && \
    python -m compileall -q /opt/greensand/lib && \
    PYTHONDONTWRITEBYTECODE= python -c 'import greensand_runner.node.__main__' && \
    python -m greensand_runner.supervisor.services

ENV HOME=/tmp/home LANG=C.UTF-8 pnpm_config_verify_deps_before_run=false \
    PATH=/tmp/project/node_modules/.bin:/opt/greensand/packages/manager/node_modules/.bin:$PATH
USER 10001:10001
WORKDIR /
ENTRYPOINT ["python", "-m", "greensand_runner.node"]
